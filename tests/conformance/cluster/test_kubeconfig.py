import base64
import codecs

import pytest
import trustme

from conformance.cluster.kubeconfig import MAX_BYTES, read_kubeconfig
from conformance.errors import InputError
from conformance.masking import masked

TEXT = """\
current-context: second
contexts:
  - {name: first, context: {cluster: other, user: me}}
  - {name: second, context: {cluster: mine, user: me}}
clusters:
  - {name: other, cluster: {server: "https://127.0.0.1:1"}}
  - name: mine
    cluster:
      server: https://127.0.0.1:6443
      certificate-authority: ca.pem
users:
  - name: me
    user:
      token: s3cret
"""
AUTHORITY = trustme.CA()


@pytest.fixture
def file(tmp_path):
    home = tmp_path / "café folder"
    home.mkdir()
    AUTHORITY.cert_pem.write_to_path(home / "ca.pem")
    return home / "config"


@pytest.mark.parametrize(
    "data",
    [TEXT.encode(), codecs.BOM_UTF8 + TEXT.replace("\n", "\r\n").encode(), TEXT.encode("utf-16")],
    ids=["plain", "bom-crlf", "utf-16"],
)
def test_the_current_context_is_read_with_paths_relative_to_the_file(file, data):
    file.write_bytes(data)
    endpoint = read_kubeconfig(file)
    assert endpoint.url == "https://127.0.0.1:6443"
    assert endpoint.headers() == {"Authorization": "Bearer s3cret"}
    assert AUTHORITY.cert_pem.bytes().decode() in endpoint.authority


def test_an_embedded_client_certificate_can_be_read_twice(file):
    client = AUTHORITY.issue_cert("admin")
    certificate, key = client.cert_chain_pems[0].bytes(), client.private_key_pem.bytes()
    user = (
        f"client-certificate-data: {base64.b64encode(certificate).decode()}\n"
        f"      client-key-data: {base64.b64encode(key).decode()}"
    )
    file.write_text(TEXT.replace("token: s3cret", user))
    for endpoint in (read_kubeconfig(file), read_kubeconfig(file)):
        assert endpoint.headers() == {}
        assert endpoint.identity.split() == (certificate + key).decode().split()
    assert masked(key.decode()).splitlines()[1] == "***"
    assert masked(base64.b64encode(key).decode()) == "***"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "current-context is missing"),
        ("- a list", "current-context is missing"),
        (TEXT.replace("token: s3cret", "token: s3cret: x"), "not valid YAML at line 14"),
        (TEXT.replace("context: second", "context: third"), "third"),
        (TEXT.replace("ca.pem", "absent.pem"), "absent.pem"),
        (TEXT.replace("ca.pem", "config"), "not a usable kubeconfig"),
        (TEXT.replace("https://127.0.0.1:6443", "127.0.0.1:6443"), "not an https:// address"),
        (TEXT.replace(":6443", ":port"), "not a usable kubeconfig"),
        (TEXT.replace("s3cret", '"s3cret\\nmore"'), "token: it must be one line"),
        (TEXT.replace("//127.0.0.1:6443", "//me:s3cret/x@127.0.0.1"), "percent-encode"),
        (TEXT.replace("https://127.0.0.1:6443", "me:s3cret@127.0.0.1"), "not an https://"),
        (TEXT.replace("//127.0.0.1:6443", "//me:s3cret@127.0.0.1:port"), "not a usable"),
        ("current-context: a\ncontexts: 3", "not a usable kubeconfig"),
        ("#" * (MAX_BYTES + 1), "too large"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_a_bad_file_is_named_and_its_token_is_not(file, text, message):
    file.write_text(text)
    with pytest.raises(InputError, match=message) as raised:
        read_kubeconfig(file)
    assert str(raised.value).startswith(f"{file}: ")
    assert "s3cret" not in str(raised.value)


@pytest.mark.parametrize("token", ["token: s3cret", "{}"])
def test_a_password_leaves_the_url_and_a_token_comes_before_it(file, token):
    text = TEXT.replace("//127.0.0.1:6443", "//me:pass%2Fw@rd@127.0.0.1:6443")
    file.write_text(text.replace("token: s3cret", token))
    endpoint = read_kubeconfig(file)
    basic = f"Basic {base64.b64encode(b'me:pass/w@rd').decode()}"
    assert endpoint.url == "https://127.0.0.1:6443"
    assert endpoint.authorization == (basic if token == "{}" else "Bearer s3cret")
    assert masked(f"pass/w@rd pass%2Fw@rd {endpoint.authorization.split()[1]}") == "*** *** ***"
