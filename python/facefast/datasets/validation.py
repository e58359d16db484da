"""One line for what is wrong in a structured file."""

from pydantic import ValidationError


def explain(error: ValidationError) -> str:
    """The place and cause of the first fault, such as `annotations[3].bbox: ...`."""
    first = error.errors()[0]
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"])
    cause = first["msg"].removeprefix("Value error, ")
    more = f" (and {error.error_count() - 1} more)" if error.error_count() > 1 else ""
    return f"{place.lstrip('.')}: {cause}{more}" if place else f"{cause}{more}"
