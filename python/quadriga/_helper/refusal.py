import importlib.util
import sys


class Refusal(Exception):
    """The user's input is at fault. The trainer makes a UserError of it."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy


def installing(requirement: str) -> str:
    return f"Install it: {sys.executable} -m pip install {requirement}"


def require(package: str, purpose: str, requirement: str) -> None:
    if importlib.util.find_spec(package) is None:
        raise Refusal(f"{purpose} needs the Python package {package}", installing(requirement))
