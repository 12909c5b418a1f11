"""Fetching a model from the Hugging Face Hub, into the cache that all its clients share.

The Hub's library is imported only to be used, since that takes most of a second.
"""

import contextlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from tf_introvnmt.errors import UserError

SCHEME = "hf://"
EXAMPLE = "hf://google-t5/t5-small"
_ADDRESS = re.compile(r"hf://(?P<repository>[\w.-]+/[\w.-]+)/?(@(?P<revision>\S+))?", re.ASCII)


def download_small_files(address: str, names: Sequence[str]) -> Path:
    """Fetches those files that the model has, and gives their folder, named after the commit.

    The `address` is hf://ORG/NAME or hf://ORG/NAME@REVISION. Without a network, the cache serves.
    """
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    with _requesting(address) as (repository, revision), disable_progress_bars():
        return Path(snapshot_download(repository, revision=revision, allow_patterns=list(names)))


def list_files(address: str, commit: str) -> list[str]:
    from huggingface_hub import list_repo_files

    with _requesting(address) as (repository, _):
        return list_repo_files(repository, revision=commit)


def download_large_file(address: str, commit: str, name: str) -> None:
    """Fetches it, with a progress bar, into the folder of the small files."""
    from huggingface_hub import hf_hub_download

    with _requesting(address) as (repository, _):
        hf_hub_download(repository, name, revision=commit)


@contextlib.contextmanager
def _requesting(address: str) -> Iterator[tuple[str, str | None]]:
    """Gives the repository and the revision, and turns a failed request into one message."""
    parts = _ADDRESS.fullmatch(address)
    if parts is None:
        raise UserError(
            f"{address} is not the address of a model. Write hf://ORG/NAME, as in {EXAMPLE}, "
            "or hf://ORG/NAME@REVISION."
        )
    try:
        yield parts["repository"], parts["revision"]
    except Exception as error:
        if explanation := _explain(error, parts["repository"]):
            raise UserError(f"Cannot get {address}: {explanation}") from None
        raise


def _explain(error: BaseException, repository: str) -> str | None:
    """The cause and the remedy, if `error` is one of the Hub's or of the network's."""
    from huggingface_hub import constants, errors

    # The client reports a failed request as a file that is missing from its cache.
    if isinstance(error.__cause__, errors.HfHubHTTPError) and isinstance(error, FileNotFoundError):
        error = error.__cause__
    page = f"{constants.ENDPOINT}/{repository}"
    if isinstance(error, errors.GatedRepoError):
        return (
            f"the model is gated. Accept its terms at {page}, and then log in with "
            "'hf auth login' or set HF_TOKEN."
        )
    if isinstance(error, errors.RevisionNotFoundError):
        return f"the model has no such revision. See {page} for its branches, tags and commits."
    if isinstance(error, errors.RepositoryNotFoundError | errors.HFValidationError):
        return (
            f"there is no such model. Check the name, as in {EXAMPLE}. For a private model, log "
            "in with 'hf auth login' or set HF_TOKEN."
        )
    if isinstance(error, errors.HfHubHTTPError):
        return (
            f"the Hub answered with status {error.response.status_code}. Check the name and your "
            "access to the model, try again later, or give a local folder that holds it."
        )
    if constants.HF_HUB_OFFLINE:
        return (
            "it is not in the cache, and HF_HUB_OFFLINE forbids a download. Unset that, or give "
            "a local folder that holds the model."
        )
    is_from_the_network = type(error).__module__.startswith(("httpx", "httpcore"))
    if isinstance(error, errors.LocalEntryNotFoundError) or is_from_the_network:
        return (
            "it is not in the cache, and the Hub cannot be reached. Check the network and any "
            "proxy, or give a local folder that holds the model."
        )
    return None
