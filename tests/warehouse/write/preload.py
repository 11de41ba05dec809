"""Imported by the fork server, so that its children start with what a write loads only when it needs it."""

from importlib import import_module
from pkgutil import walk_packages

from ingest.version import reader_version
from warehouse.engine.kept import code_of_views
from warehouse.sqlfiles.definitions import views

for package in ("ingest", "warehouse.engine", "warehouse.write"):
    for module in walk_packages(import_module(package).__path__, f"{package}."):
        import_module(module.name)
reader_version(), code_of_views(), views()
