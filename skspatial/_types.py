"""Type aliases."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
#: A frozen ``scipy.stats`` distribution.
Prior: TypeAlias = Any
#: A number fixes a parameter, a frozen distribution is its prior, ``None`` is the default prior.
Setting: TypeAlias = Any
