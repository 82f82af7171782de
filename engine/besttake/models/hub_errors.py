"""Say why a download from the Hugging Face hub failed, and what to do about it."""

from besttake.errors import first_line, is_out_of_room


def download_failure(name: str, file: str, error: BaseException) -> str:
    """`file` is the one that was being fetched, if any."""
    from huggingface_hub import constants, errors

    if is_out_of_room(error):
        return (
            f"{constants.HF_HUB_CACHE}: its disk is full. "
            "Make room there, or set HF_HUB_CACHE to another, and repeat the command."
        )
    # The client reports a refusal or a server's fault as a file that its cache lacks.
    cause = error.__cause__ if isinstance(error, errors.LocalEntryNotFoundError) else error
    match cause:
        case errors.GatedRepoError():
            return (
                f"{name} is gated. Accept its terms at https://huggingface.co/{name}, "
                "and log in with `hf auth login` or set HF_TOKEN."
            )
        case errors.RepositoryNotFoundError():
            return (
                f"{name} is neither a folder nor a public model on huggingface.co. "
                "Check the name. For a private model, log in with `hf auth login` or set HF_TOKEN."
            )
        case errors.RevisionNotFoundError():
            return (
                f"{name} no longer has the commit that besttake pins. "
                f"Fetch its latest with `hf download {name}`, which is then used."
            )
        case errors.RemoteEntryNotFoundError():
            return f"{name} has no file {file}. Check that it is the right kind of model, or name another."
        case errors.HfHubHTTPError() if cause.response.status_code == 429 or cause.response.is_server_error:
            way_out = f"It answered with status {cause.response.status_code}, so try again later."
        case errors.HfHubHTTPError():
            way_out = f"It refused with status {cause.response.status_code}. Check HF_TOKEN, and any proxy."
        case OSError(filename=str()):
            return (
                f"{name} could not be saved in {constants.HF_HUB_CACHE} ({first_line(cause)}). "
                "Set HF_HUB_CACHE to a folder that you can write to."
            )
        case _ if constants.HF_HUB_OFFLINE:
            way_out = "HF_HUB_OFFLINE is set. Unset it, or name a folder that holds the model."
        case _:
            way_out = f"No local folder has that name either. Check the network ({type(error).__name__})."
    return f"{name} is not cached and could not be downloaded from huggingface.co. {way_out}"
