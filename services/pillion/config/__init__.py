"""Settings, from flags, then `PILLION_*` variables, then a YAML file."""

from pillion.config.loading import ConfigError, load_settings
from pillion.config.peers import Destination
from pillion.config.rules import Rule
from pillion.config.settings import Settings

__all__ = ["ConfigError", "Destination", "Rule", "Settings", "load_settings"]
