"""A CDK template with no metadata is told without its hashes, and its logical ids still work."""

import pytest

from seawall.audit import audit
from seawall.drill import drill
from tests.audit.resources import mapping, queue
from tests.drill_command.systems import FUNCTION, accepting, changed, written

SNAPSHOT = FUNCTION | {
    **{f"{name}4A7E3555": queue() for name in ("Jobs", "Mail", "Spare", "Other")},
    "ReaderF09A4E0A68F314E9": mapping("Jobs4A7E3555"),
}


@pytest.mark.parametrize("name", ["Jobs", "Jobs4A7E3555"])
def test_a_key_accepts_a_finding_by_name_or_by_logical_id(tmp_path, name):
    system = changed(SNAPSHOT, "Role", Policies=[])
    findings = audit([written(tmp_path, system)]).findings
    [finding] = [found for found in findings if "Jobs" in found.key]
    key = finding.key.replace("Jobs", name)

    report = audit([written(tmp_path, accepting(system, finding.resource, key, "Known"))])

    assert [found.key for found in report.suppressed] == [finding.key]


def test_a_name_keeps_its_hash_if_it_would_be_the_id_of_another_resource(tmp_path):
    report = drill([written(tmp_path, SNAPSHOT | {"Jobs": queue()})], down="Jobs")

    assert not any(result.path for result in report.results)


def test_ids_that_end_in_account_numbers_are_not_cut_short(tmp_path):
    accounts = ("111122223333", "111144445555", "111166667777", "111188889999")
    system = FUNCTION | {f"Jobs{account}": queue() for account in accounts}
    system["Reader"] = mapping("Jobs111122223333")

    report = drill([written(tmp_path, system)])

    assert report.results[-1].reason.startswith("It expired in Jobs111122223333,")
