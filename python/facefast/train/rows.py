"""Tables that are kept as parallel arrays."""

from typing import Any, Self

from numpy.typing import NDArray


class Rows:
    """For a dataclass whose fields are arrays of one length."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, rows: NDArray[Any] | slice) -> Self:
        return type(self)(**{name: column[rows] for name, column in vars(self).items()})
