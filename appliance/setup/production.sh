# shellcheck shell=sh disable=SC2154
# The steps of "placer setup" on the production host: the shipper's files, the build, and the running shipper.
set -eu
umask 077
conf=$ship_dir/ship.conf
drop_in=/etc/systemd/system/placer-ship.service.d/setup.conf
cd /

say() { printf 'placer-ship: %s\n' "$*" >&2; }
fail() { say "error: $1"; say "hint: $2"; exit 1; }
as_user() { user=$1; shift; if [ "$(id -un)" = "$user" ]; then "$@"; else runuser -u "$user" -- "$@"; fi; }
uses_systemd() { [ "$ship_dir" = /etc/placer ] && [ "$(id -u)" = 0 ] && [ -d /run/systemd/system ]; }

# Archived logs are usually private to the server's own user, so the shipper has to run as their owner.
choose_user() {
    if [ "$(id -u)" != 0 ]; then
        id -un
    elif [ -n "$ship_user" ]; then
        echo "$ship_user"
    elif [ -n "$archive_dir" ] && [ "$(stat -c %u "$archive_dir")" != 0 ]; then
        stat -c %U "$archive_dir"
    else
        echo postgres
    fi
}

put() {
    printf '%s\n' "$2" >"$ship_dir/$1"
    chown "$shipper" "$ship_dir/$1"
}

check_ours() {
    [ ! -e "$conf" ] || grep -q "^# $mark\$" "$conf" ||
        fail "\"$conf\" belongs to another set-up" "Move it away, or run \"placer setup\" with another --ship-dir."
}

# The process that start() left, if it is still that one.
running_shipper() {
    pid=$(cat "$state_dir/setup.pid" 2>/dev/null) && tr '\0' '\n' 2>/dev/null <"/proc/$pid/cmdline" | grep -qxF "$conf"
}

start() {
    if uses_systemd; then
        install -d "$(dirname "$drop_in")"
        printf '[Service]\nUser=%s\nGroup=%s\n' "$shipper" "$(id -gn "$shipper")" >"$drop_in"
        chmod 644 "$drop_in"
        systemctl daemon-reload
        systemctl enable --now placer-ship
    elif ! running_shipper; then
        # shellcheck disable=SC2016
        as_user "$shipper" setsid -f sh -c 'echo $$ >"$2/setup.pid"; exec "$0" run -c "$1" >>"$2/ship.log" 2>&1' \
            "$program" "$conf" "$state_dir"
        say "it runs in the background and logs to \"$state_dir/ship.log\"; nothing starts it after a reboot"
    fi
}

grant() {
    [ "$(id -u)" = 0 ] && server_user=postgres || server_user=$(id -un)
    printf '%s\n' "$missing_grants" | as_user "$server_user" psql -Xq -v ON_ERROR_STOP=1 -d "$local_source" ||
        fail "could not grant the role what it needs" "As a superuser, run this, and then this script again: $missing_grants"
}

set_up() {
    program=$(command -v placer-ship) || fail "placer-ship is not installed here" "Install its package first."
    [ -z "$archive_dir" ] || [ -d "$archive_dir" ] ||
        fail "there is no folder \"$archive_dir\" here" "Run this on the production host, as root."
    check_ours
    shipper=$(choose_user)
    (umask 022 && mkdir -p "$ship_dir")
    mkdir -p "$state_dir"
    chown -R "$shipper" "$state_dir"
    put id_ed25519 "$private_key"
    put known_hosts "$known_hosts"
    [ -z "$passfile" ] || put pgpass "$passfile"
    put ship.conf "# $mark
$ship_conf"
    [ -z "$missing_grants" ] || as_user "$shipper" "$program" doctor -c "$conf" >/dev/null 2>&1 || grant
    as_user "$shipper" "$program" build -c "$conf"
    start
    as_user "$shipper" "$program" doctor -c "$conf" | grep -A 1 '^failure' >&2 || true
    say "the shipper is set up, as user $shipper"
}

take_away() {
    check_ours
    if uses_systemd; then
        systemctl disable --now placer-ship
        rm -f "$drop_in"
        systemctl daemon-reload
    elif running_shipper; then
        kill "$pid"
        while running_shipper; do sleep 0.1; done
    fi
    rm -rf "$conf" "$ship_dir/id_ed25519" "$ship_dir/known_hosts" "$ship_dir/pgpass" "$state_dir"
    say "the shipper is taken away, so logs are no longer held for it"
}
