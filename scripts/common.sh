# shellcheck shell=bash
# What the scripts in this folder share.

set -euo pipefail

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
scripts=$checkout/scripts
export checkout scripts

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# Sets $scratch to a new folder, which goes when the script ends. A script that
# has more to undo redefines before_cleanup.
make_scratch() {
    scratch=$(realpath "$(mktemp -d "${TMPDIR:-/tmp}/hashpart.XXXXXX")")
    trap 'before_cleanup || true; rm -rf "$scratch"' EXIT
    trap 'exit 130' HUP INT TERM
}

before_cleanup() { :; }

# PostgreSQL refuses to run as root, so root runs it as nobody.
as_server_user() {
    if ((EUID == 0)); then
        setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups -- "$@"
    else
        "$@"
    fi
}

give_to_server_user() {
    if ((EUID == 0)); then
        chown -R nobody: "$@"
    fi
}

# The caller's libpq settings could lead to some other server.
forget_libpq_settings() {
    local name
    for name in $(compgen -e -X '!PG[A-Z]*'); do
        unset "$name"
    done
}
