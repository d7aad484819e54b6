"""Gradient descent and AdaBoost, with every step shown."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.3.2"

# Each name is imported when it is first used, so that `import gdcli` is instant.
_HOMES = {
    "descend": "api.descend",
    "boost": "api.boost",
    "load": "api.saved",
    "Descent": "api.descended",
    "GroupedDescent": "api.descended",
    "Trained": "api.boost",
    "Model": "api.saved",
    "Fit": "api.saved",
    "GdcliError": "errors",
    "DataError": "errors",
    "UsageError": "errors",
    "ExpressionError": "errors",
    "GdcliWarning": "errors",
}

if TYPE_CHECKING:
    from gdcli.api.boost import Trained as Trained
    from gdcli.api.boost import boost as boost
    from gdcli.api.descend import descend as descend
    from gdcli.api.descended import Descent as Descent
    from gdcli.api.descended import GroupedDescent as GroupedDescent
    from gdcli.api.saved import Fit as Fit
    from gdcli.api.saved import Model as Model
    from gdcli.api.saved import load as load
    from gdcli.errors import DataError as DataError
    from gdcli.errors import ExpressionError as ExpressionError
    from gdcli.errors import GdcliError as GdcliError
    from gdcli.errors import GdcliWarning as GdcliWarning
    from gdcli.errors import UsageError as UsageError
else:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'gdcli' has no attribute '{name}'")
        return getattr(import_module(f"gdcli.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*_HOMES, "__version__"]
