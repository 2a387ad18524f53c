"""Remotes as cloud machines have them set up: Redis over TLS, and AWS's profiles."""
import json

import pytest

from fleet import over
from servers import PASSWORD

KEYS = f"aws_access_key_id = writer\naws_secret_access_key = {PASSWORD}\n"
WRONG_KEYS = KEYS.replace(PASSWORD, "wrong")


def with_profile(fleet, config="", credentials="", **env):
    """A node whose keys are in no variable."""
    node = fleet.node(AWS_ACCESS_KEY_ID=None, AWS_SECRET_ACCESS_KEY=None, **env)
    for name, text in [("config", config), ("credentials", credentials)]:
        node.write(f"../home/.aws/{name}", text)
    return node


@over("redis")
def test_redis_over_tls_and_only_with_a_verified_certificate(fleet):
    plain = fleet.node().env["CLCACHE_REMOTE"]
    address = plain.replace("redis:", "rediss:").replace(
        f":{fleet.server.port}/", f":{fleet.server.tls_port}/"
    )
    trusting = {"CLCACHE_REMOTE": address, "SSL_CERT_FILE": fleet.server.certificate}
    fleet.fill(**trusting)
    fleet.node(**trusting).expect(value=1, compiles=0)
    other_name = {**trusting, "CLCACHE_REMOTE": address.replace("127.0.0.1", "localhost")}
    for node in (fleet.node(CLCACHE_REMOTE=address), fleet.node(**other_name)):
        node.expect(value=1, compiles=1)
        assert "certificate" in node.cli("doctor", status=1).out


@over("s3")
@pytest.mark.parametrize(
    "config, credentials, profile",
    [
        ("", f"[default]\n{KEYS}", None),
        (f"[default]\n{KEYS}", "", None),
        (f"[default]\n{WRONG_KEYS}[profile ci]\n# a comment\n{KEYS}", "", "ci"),
        (f"[profile ci]\n{WRONG_KEYS}", f"[default]\n{WRONG_KEYS}[ci]\n{KEYS}", "ci"),
        ("", f"\ufeff[default]\n{KEYS}".replace("\n", "\r\n").replace(" = ", "="), None),
    ],
    ids=["credentials", "config", "named", "credentials come first", "saved on Windows"],
)
def test_keys_from_a_profile(fleet, config, credentials, profile):
    first, second = (with_profile(fleet, config, credentials, AWS_PROFILE=profile) for _ in "12")
    first.expect(value=1, compiles=1)
    first.run_pending()
    second.expect(value=1, compiles=0)


@over("s3")
def test_the_endpoint_and_region_from_a_profile(fleet):
    fleet.fill()
    network = fleet.network()
    config = (
        f"[default]\nregion = eu-west-3\nservices = own\n{KEYS}"
        f"[services own]\ns3 =\n  endpoint_url = http://127.0.0.1:{network.port}\n"
    )
    with_profile(fleet, config, AWS_ENDPOINT_URL=None).cli("doctor", status=None)
    assert b"/eu-west-3/s3/aws4_request" in network.sent


@over("s3")
def test_a_credential_process_runs_once_and_may_be_slower_than_a_server(fleet):
    fleet.fill()
    node = with_profile(fleet, CLCACHE_REMOTE_READONLY=1, OWN_VARIABLE="writer")
    keys = json.dumps({"Version": 1, "AccessKeyId": "$OWN_VARIABLE", "SecretAccessKey": PASSWORD})
    runs = node.work / "runs"
    script = node.write("get keys", f"#!/bin/sh\necho >>{runs}; sleep 2; cat <<END\n{keys}\nEND\n")
    script.chmod(0o755)
    node.write("../home/.aws/config", f'[default]\ncredential_process = "{script}" --flag\n')
    assert node.run("build=k.cl", "options=-w", "build=k.cl").compiles == 1
    assert runs.read_text() == "\n" and node.counters() == {"hits": 1, "misses": 1}


@over("s3")
@pytest.mark.parametrize(
    "config, profile, cause",
    [
        ("[default]\ncredential_process = false", None, "credential_process failed"),
        ("[default]\ncredential_process = echo hush_secret", None, "no credentials of version 1"),
        (f"[default]\nrole_arn = arn:aws:iam::1:role/r\n{KEYS}", None, "export-credentials"),
        (f"[default]\n{KEYS}", "misspelt", "no AWS profile called misspelt"),
    ],
    ids=["process fails", "process talks nonsense", "role", "no such profile"],
)
def test_a_profile_that_gives_no_keys_is_named_as_the_cause(fleet, config, profile, cause):
    node = with_profile(fleet, config, AWS_PROFILE=profile, CLCACHE_REMOTE_READONLY=1)
    node.expect(value=1, compiles=1)
    report = " ".join(node.cli("doctor", status=1).out.split())
    assert cause in report and "hush_secret" not in report
