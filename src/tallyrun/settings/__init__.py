"""Settings: the user's `tallyrun.yaml`, TALLYRUN_* variables over it, then the project's file."""

from tallyrun.settings.loading import load, project_commands, project_settings_file, user_file
from tallyrun.settings.model import (
    AcpAgent,
    Api,
    Dollars,
    Local,
    Mail,
    PriceOverride,
    ProjectCommands,
    ProviderName,
    Search,
    Settings,
)

__all__ = [
    "AcpAgent",
    "Api",
    "Dollars",
    "Local",
    "Mail",
    "PriceOverride",
    "ProjectCommands",
    "ProviderName",
    "Search",
    "Settings",
    "load",
    "project_commands",
    "project_settings_file",
    "user_file",
]
