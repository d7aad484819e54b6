"""Gradient descent and AdaBoost, with every step shown."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gdcli.api.boost import boost as boost
    from gdcli.api.boost_result import Trained as Trained
    from gdcli.api.descend import descend as descend
    from gdcli.api.descent_result import Descent as Descent
    from gdcli.api.fit import Fit as Fit
    from gdcli.api.model import Model as Model
    from gdcli.api.model import load as load

__version__ = "0.1.0"

# Each is imported when it is first used, so that `import gdcli` is instant.
_HOMES = {
    "boost": "boost",
    "Trained": "boost_result",
    "descend": "descend",
    "Descent": "descent_result",
    "Fit": "fit",
    "load": "model",
    "Model": "model",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'gdcli' has no attribute '{name}'")
    return getattr(import_module(f"gdcli.api.{_HOMES[name]}"), name)
