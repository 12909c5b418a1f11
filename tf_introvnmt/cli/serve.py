"""Previews a model: a page to try it on, and TF Serving's REST routes.

It is for one's own machine. It has no batching, no passwords and no TLS.

Example:
  introvnmt serve --model=runs/demo --port=8501
  curl -d '{"instances": ["The dog sees you."]}' localhost:8501/v1/models/introvnmt:predict
"""

import importlib.util
import os
import re
import signal
import socket

from absl import flags

from tf_introvnmt.cli import shared_flags
from tf_introvnmt.console import note
from tf_introvnmt.errors import UserError
from tf_introvnmt.inference.checks import check_range
from tf_introvnmt.pretrained.locating import locate_model, parse_langs
from tf_introvnmt.serving.loading import start_tensorflow_for
from tf_introvnmt.serving.protocol import MODEL_NAME


def define_flags(values: flags.FlagValues) -> None:
    shared_flags.define_model(values)
    shared_flags.define_direction(values)
    flags.DEFINE_integer("port", 8501, "The port; 0 takes any that is free.", flag_values=values)
    host = "The address to listen on. Anyone who can reach it can use the model."
    flags.DEFINE_string("host", "127.0.0.1", host, values)
    flags.DEFINE_string("model_name", MODEL_NAME, "The NAME in /v1/models/NAME.", values)


def run(values: flags.FlagValues) -> None:
    shared_flags.require(values, "model", "host")  # an empty host would mean every address
    check_range("port", values.port, 0, 65_535)
    if not re.fullmatch(r"\w[\w.-]*", values.model_name, re.ASCII):
        raise UserError("--model_name does not fit in a URL. Use letters, digits, '_', '-', '.'.")
    if not all(map(importlib.util.find_spec, ("flask", "waitress"))):
        raise UserError("serve needs the package's 'serve' extra. Run: pip install flask waitress")
    folder = locate_model(values.model, values.langs)
    with _listen(values.host, values.port) as listener:  # before the seconds that loading takes
        note(f"Loading {folder}.")
        from tf_introvnmt.serving.preview.lanes import TENSORFLOW_THREADS

        os.environ.setdefault("TF_NUM_INTEROP_THREADS", str(TENSORFLOW_THREADS))
        start_tensorflow_for(folder)
        from tf_introvnmt.serving.preview.app import create_server
        from tf_introvnmt.serving.preview.model import load_servable

        servable = load_servable(folder, parse_langs(values.langs))
        server = create_server(servable, values.model_name, listener)
        host, port, *_ = listener.getsockname()
        root = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        _exit_on_signals()
        print(f"Page: {root}/", f"API:  {root}/v1/models/{values.model_name}", sep="\n", flush=True)
        server.run()


def _exit_on_signals() -> None:
    """Makes Ctrl-C and SIGTERM end the process at once. The server has nothing to save.

    A call of the model cannot be interrupted, and Python's usual exit would either wait for it or
    crash by freeing the model under it.
    """
    for number in signal.SIGINT, signal.SIGTERM:
        if signal.getsignal(number) != signal.SIG_IGN:  # as Ctrl-C is for a background job
            signal.signal(number, lambda *_: os._exit(0))


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise UserError(
            f"Cannot listen on {host}, port {port}: {cause}. Give another --port or --host."
        ) from None
