"""The suite that the in-memory guest passes, against the real one."""

from harness.host import BUILD, run, standin


def test_the_mounted_guest_keeps_the_contract(imagebake, top, here):
    environment = imagebake.environment | {"IMAGEBAKE_TEST_DISK": str(standin("ubuntu24"))}
    program = imagebake.write("bin/unit_tests", "", 0o755)
    program.write_bytes((BUILD / "tests/unit_tests").read_bytes())  # the checkout may be closed to that user
    (here / "share").symlink_to(top / "prefix/share")
    assert "in 1 test case" in run(program, "[mounted]", **imagebake.as_user(environment)).stdout
