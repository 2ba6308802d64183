import gzip
import json

import pytest

from geosim.streams.files.ids import IdList, read_ids
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.rules.ids import canonical_device

A, B = "6513270e-269e-4d37-b2a7-4de452e6b438", "5d9dc9f8-1818-4811-892f-902bd23f0824"


@pytest.mark.parametrize(
    "text",
    [
        f"{A}\n{B}",
        f"\ufeffIDFA\r\n{A.upper()}\r\n\r\n {B.replace('-', '')} \r\n",
        f"Best customers 2026\n\nCustomer IDs\n{A}\n# the next one asked twice\n{B}\n",
        f'Export\nname;Device IDs;id\n"Doe; J";{A};1\n;;\nRoe;{B};2\n',
        f"1,{A},x\n2,{B},y\n",
        f"#\tphone\n1\t{A}\n2\t{B}\n",
        f"#,idfa\n1,{A}\n2,{B}\n",
        f"{A}, {B}",
        f"['{A}', '{B}']",
        f"Mobile Device ID\n'{A}'\n\u201c{B}\u201d\n",
        f"name,IDFA,Android Advertising ID\nAnn,{A},\nBo,00000000-0000-0000-0000-000000000000,{B}\n",
        f"idfa,gaid\n{A},{B}\n",
        f'{{"idfa": "{A}", "gaid": null}}\n{{"gaid": "{B}"}}',
        f"```csv\n{A}\n{B}\n```\n",
        f'"{A}",\r"{B}",\r',
        json.dumps([A, B], indent=1),
        f'{{"device_id": "{A}"}}\n{{"device_id": "{B}"}}',
        gzip.compress(f"{A}\n{B}".encode()),
    ],
)
def test_a_list_as_people_save_it(desk, text):
    found = read_ids(desk.save(text))
    assert (list(map(canonical_device, found.ids)), found.read, found.invalid_lines) == ([A, B], 2, [])


def test_every_entry_is_accounted_for(desk):
    found = read_ids(desk.save(f"user\n00123\n123\nnull\n\n{A}\n{A.upper()}\n1.2E+15\n"))
    assert found == IdList(["00123", "123", A], 6, 1, [4, 8])


def test_a_first_id_is_not_taken_for_a_heading(desk):
    assert read_ids(desk.save("alice\nbob\ncarol7\n")).ids == ["alice", "bob", "carol7"]
    assert read_ids(desk.save(f"alice\n{A}\n123\n")).ids == ["alice", A, "123"]
    assert read_ids(desk.save("36070\n5\n")).ids == ["36070", "5"]


@pytest.mark.parametrize(
    ("text", "ids", "invalid_lines"),
    [
        (f"Best customers\n\nphones\n{A}\n{B}\n2 rows\n", [A, B], [1, 3, 6]),
        (f"rank,phone\n1,{A}\n2,{B}\n", [A, B], [1]),
        ("alice\n123\n456\n", ["123", "456"], [1]),
        ("user\nalice\n123\n456\nTotal: 3\n", ["alice", "123", "456"], [5]),
        ("123\nuser\n456\n", ["456"], [1]),
        ("#123\n456\n", ["456"], [1]),
        (f"device_id\n{A},{B}\n{A}\n", [A], [2]),
        (f"buyeruid:abc\n{A}\n", ["buyeruid:abc", A], []),
        ("customer_id\nauth0|1\nauth0|2\n", ["auth0|1", "auth0|2"], []),
        (f"idfa,user.buyeruid\n{A},\n,abc\n,buyeruid:d\n,\nnull,\n", [A, "buyeruid:abc", "buyeruid:d"], [6]),
        (f"dpidmd5\n{'AB' * 16}\nabc\n", [f"dpidmd5:{'AB' * 16}"], [3]),
        ("Ann Lee\nBo Yang\n", ["Ann Lee", "Bo Yang"], []),
    ],
)
def test_a_line_in_doubt_is_reported_and_not_dropped_or_made_an_id(desk, text, ids, invalid_lines):
    assert read_ids(desk.save(text)) == IdList(ids, len(ids) + len(invalid_lines), 0, invalid_lines)


@pytest.mark.parametrize(
    "text",
    [
        "1,2\n3,4\n",
        "1,user\n2,admin\n",
        f"id,phone\n1,{A}\n",
        f"{A},{B}\n{B},{A}\n",
        f"idfa,user_id\n{A},{B}\n",
        b"%PDF-1.7\n1 0 obj\nendobj\n",
        A.encode("utf-16"),
    ],
)
def test_an_ambiguous_list_is_refused(desk, text):
    with pytest.raises(GeosimError, match=r"device_id|UTF-8"):
        read_ids(desk.save(text))


def test_a_list_of_several_blocks_keeps_its_line_numbers_and_its_cells_of_two_lines(desk):
    rows = "".join(f'"{"x" * 500}\n{"y" * 500}",d{n}\n' for n in range(5000))
    found = read_ids(desk.save(f"note,device_id\n{rows}z,null\n"))
    assert (found.ids, found.invalid_lines) == ([f"d{n}" for n in range(5000)], [10_002])


@pytest.mark.parametrize("text", ["a1\n" * 101, "\n" * 1000, json.dumps([[]] * 200 + [1]).replace("[[", "[1,[")])
def test_a_list_over_the_limit_is_refused(text):
    with pytest.raises(GeosimError, match="limit of 100 ids"):
        read_ids("The list", gzip.compress(text.encode()), most=100)
