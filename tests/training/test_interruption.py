import signal

from tf_introvnmt.cli.signals import termination_as_exception
from tf_introvnmt.training.interruption import immediate_interruption


def test_a_signal_has_its_default_action_only_during_the_wait():
    with termination_as_exception():
        handler = signal.getsignal(signal.SIGTERM)
        with immediate_interruption():
            assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL != handler
        assert signal.getsignal(signal.SIGTERM) == handler
