import importlib

import pytest

from covey._moved import MOVED


@pytest.mark.parametrize("old", MOVED)
def test_each_old_address_leads_to_the_present_name(old):
    module = importlib.import_module(f"covey.{old}")
    for home, names in MOVED[old].items():
        assert {getattr(module, name).__module__ for name in names.split()} == {f"covey.{home}"}
    assert not hasattr(module, "Unheard")


def test_other_missing_modules_stay_missing():
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("covey.ensembles.unheard")
