# Sourced by the scripts beside it, with $root set. `ensure_environment [EXTRA...]` makes $venv ready for use.
# All messages go to standard error.

venv=$root/.venv
stamp=$venv/simgen-installed # Written last: what the install was made from, then its extras, one a line.

fail() {
    echo "simgen: $*" >&2
    exit 1
}

# Prints the first Python that will do. carla has wheels for 3.12 at most, so those come first.
find_python() {
    for candidate in ${SIMGEN_PYTHON:+"$SIMGEN_PYTHON"} $([ -n "${SIMGEN_PYTHON:-}" ] ||
        echo python3.12 python3.11 python3.13 python3 python python3.14); do
        if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' >/dev/null 2>&1; then
            echo "$candidate"
            return
        fi
    done
    return 1
}

# A checksum of what the install depends on. It includes the repository's path, since an editable install points at it.
fingerprint() {
    { echo "$root" && cat "$root/pyproject.toml" "$root/constraints.txt"; } | cksum
}

is_ready() {
    [ -x "$venv/bin/python" ] && [ -f "$stamp" ] && [ ! -f "$venv/simgen-installing" ] || return 1
    for line in "$(fingerprint)" "$@"; do
        grep -qxF "$line" "$stamp" || return 1
    done
}

install() {
    extras=$({ [ ! -f "$stamp" ] || sed 1d "$stamp"; printf '%s\n' "$@"; } | sed '/^$/d' | sort -u)
    list=$(echo "$extras" | paste -s -d , -)
    # pip trusts what it finds, so an install that was cut short starts afresh.
    if [ -f "$venv/simgen-installing" ] || ! "$venv/bin/python" -m pip --version >/dev/null 2>&1; then
        echo "simgen: making $venv" >&2
        "$python" -m venv --clear "$venv" >&2 ||
            fail "$python cannot make a virtual environment; on Debian or Ubuntu, install python3-venv"
    fi
    echo "simgen: installing simgen${list:+[$list]} and its libraries; this takes a minute or two" >&2
    touch "$venv/simgen-installing"
    status=0
    (cd "$root" && "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --prefer-binary \
        --constraint constraints.txt --editable ".${list:+[$list]}") >&2 </dev/null || status=$?
    # Status 1 is pip's own refusal, such as for want of a network, after which what was installed still works.
    [ "$status" -gt 1 ] || rm "$venv/simgen-installing"
    [ "$status" -eq 0 ] || fail "the install failed (see above); run the same command to try again"
    printf '%s\n' "$(fingerprint)" "$extras" >"$stamp"
}

ensure_environment() {
    if is_ready "$@"; then
        return
    fi
    python=$(find_python) || fail "Python 3.11 or newer is needed; install it, or name it in SIMGEN_PYTHON"
    # One install at a time. The lock belongs to the open file, so it outlives this Python but not a killed script.
    {
        "$python" -c 'import fcntl; fcntl.flock(9, fcntl.LOCK_EX)' 2>/dev/null || true
        is_ready "$@" || install "$@"
    } 9>>"$venv.lock"
}
