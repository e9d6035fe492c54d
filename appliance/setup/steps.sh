# shellcheck shell=sh disable=SC2154
# The steps of "placer setup" on the mining host. Each can be run again, and each has an undo.
# Passwords come from SOURCE_PASSWORD and TARGET_PASSWORD in the environment, and go only to passfiles.
set -eu
umask 077
steps="home passfiles role key authorized_key configuration production build load start"
state=$home/setup
cd /

say() { printf 'placer: %s\n' "$*" >&2; }
fail() { say "error: $1"; say "hint: $2"; exit 1; }
as_owner() { if [ "$(id -un)" = "$owner" ]; then "$@"; else runuser -u "$owner" -- "$@"; fi; }
has() { as_owner test -e "$1"; }
save() { as_owner tee "$1" >/dev/null; }
placer() { as_owner "$program" "$@" -D "$home"; }
sql() { as_owner psql -XAtq -v ON_ERROR_STOP=1 -d "$1"; }
passfile_line() { printf '*:*:*:*:%s\n' "$(printf %s "$1" | sed 's/[\\:]/\\&/g')"; }
status_number() { placer status --json | sed -n "s/^  \"$1\": \([0-9][0-9]*\),\$/\1/p"; }
uses_systemd() { [ -n "$unit" ] && [ "$(id -u)" = 0 ] && [ -d /run/systemd/system ]; }

# Keeps a file's other lines, and its owner and mode.
delete_lines() {
    has "$2" || return 0
    kept=$(as_owner sed "$1" "$2")
    if [ -n "$kept" ]; then printf '%s\n' "$kept"; fi | save "$2"
}

do_home() {
    placer init 2>/dev/null || placer init
    as_owner mkdir -p "$state"
}

undo_home() {
    if [ -n "$new_home" ] && ! as_owner grep -q '^\[' "$home/placer.conf" &&
        [ -z "$(as_owner ls "$home/consumers")" ]; then
        as_owner rm -rf "$home"
    else
        as_owner rm -rf "$state"
        say "the home \"$home\" stays, since it has other uses"
    fi
}

do_passfiles() {
    [ -z "${SOURCE_PASSWORD-}" ] || passfile_line "$SOURCE_PASSWORD" | save "$given_passfile"
    [ -z "${TARGET_PASSWORD-}" ] || passfile_line "$TARGET_PASSWORD" | save "$home/target.pgpass"
}

undo_passfiles() { as_owner rm -f "$home/source.pgpass" "$home/target.pgpass"; }

do_role() {
    [ -n "$new_role" ] || return 0
    password=$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')
    passfile_line "$password" | save "$home/source.pgpass"
    # The settings keep the password out of the server's log.
    sql "$given_source" <<SQL
SET log_statement = none; SET log_min_duration_statement = -1; SET log_min_error_statement = panic;
SELECT $create_role_literal WHERE NOT EXISTS (SELECT FROM pg_roles WHERE rolname = $role_literal) \\gexec
ALTER ROLE $role_name LOGIN PASSWORD '$password';
$grants
SQL
    sql "$source" </dev/null || fail "the source does not let role $role_name in" \
        "Add a line like \"host all $role_name $host/32 scram-sha-256\" to its pg_hba.conf, and reload it."
}

undo_role() {
    [ -n "$new_role" ] || return 0
    statements="DROP OWNED BY $role_name; DROP ROLE $role_name;"
    printf '%s\n' "$statements" | sql "$given_source" || say "warning: on the source, as a superuser, run: $statements"
}

do_key() {
    as_owner rm -f "$state/id_ed25519" "$state/id_ed25519.pub"
    as_owner ssh-keygen -q -t ed25519 -N '' -C "$mark" -f "$state/id_ed25519"
    # This host asks its own sshd, over loopback, so the shipper never trusts a key that it met on the network.
    keys=$(ssh-keyscan -p "$port" 127.0.0.1 2>/dev/null | cut -d ' ' -f 2-)
    [ -n "$keys" ] || keys=$(cat /etc/ssh/ssh_host_*_key.pub 2>/dev/null | cut -d ' ' -f 1-2)
    [ -n "$keys" ] || fail "found no sshd on port $port" "Install and start openssh-server, or give its port with --port."
    printf '%s\n' "$keys" | while read -r key; do printf '%s %s\n' "$known_host" "$key"; done | save "$state/known_hosts"
}

undo_key() { :; }

do_authorized_key() {
    undo_authorized_key
    as_owner mkdir -p "$(dirname "$authorized_keys")"
    printf 'restrict,command="%s" %s\n' "$forced_command" "$(as_owner cat "$state/id_ed25519.pub")" |
        as_owner tee -a "$authorized_keys" >/dev/null
}

undo_authorized_key() { delete_lines "/ $mark\$/d" "$authorized_keys"; }

do_configuration() {
    undo_configuration
    printf '\n# %s begins\n%s# %s ends\n' "$mark" "$apply_section" "$mark" | as_owner tee -a "$home/placer.conf" >/dev/null
    placer status >/dev/null
}

undo_configuration() { delete_lines "/^# $mark begins/,/^# $mark ends/d" "$home/placer.conf"; }

# Prints a variable that holds a file's text. Quotes in it are escaped.
file_variable() {
    printf "%s='%s'\n" "$1" "$(if has "$2"; then as_owner cat "$2"; fi | sed "s/'/'\\\\''/g")"
}

production_script() {
    file_variable private_key "$state/id_ed25519"
    file_variable known_hosts "$state/known_hosts"
    file_variable passfile "$home/source.pgpass"
    production_steps
    echo "set_up </dev/null"
}

# The one command goes to stdout, and all else to stderr.
do_production() {
    production_script | save "$state/production.sh"
    if [ -n "$via" ]; then
        as_owner cat "$state/production.sh" | sh -c "$via" >&2
    elif ! has_build; then
        say "this command sets the shipper up on the production host:"
        printf '%s\n' "$production_command"
    fi
}

undo_production() {
    script=$(production_steps; echo "take_away </dev/null")
    if [ -n "$via" ]; then
        printf '%s\n' "$script" | sh -c "$via" >&2
    else
        file=$(mktemp "${TMPDIR:-/tmp}/placer-remove-XXXXXX")
        printf '%s\n' "$script" >"$file"
        say "this command takes the shipper away from the production host:"
        printf '%s <%s\n' "$production_shell" "$file"
    fi
}

has_build() { [ -n "$(status_number timeline)" ]; }

do_build() {
    has_build || [ "$wait_seconds" = 0 ] || say "waiting for the dictionary build; after Ctrl-C, --resume goes on"
    until has_build; do
        if [ "$wait_seconds" -le 0 ]; then
            as_owner rm -f "$state/production.done"
            fail "the production host has not sent its build yet" "Run the command above."
        fi
        sleep 1
        wait_seconds=$((wait_seconds - 1))
    done
    # The key now lives on the production host alone.
    as_owner rm -f "$state/id_ed25519" "$state/production.sh"
}

undo_build() { :; }

do_load() { placer instantiate "$name"; }

undo_load() {
    if [ "$action" = roll_back ] && [ -n "$drop_loaded" ]; then
        printf '%s\n' "$drop_loaded" | sql "$target" || say "warning: the loaded tables stay on the target"
    fi
    placer remove "$name" --yes || placer remove "$name" --yes --local
}

do_start() {
    running=$(status_number pid)
    if [ -n "$running" ]; then
        as_owner kill -HUP "$running"
    elif uses_systemd; then
        systemctl enable --now "$unit"
    else
        # shellcheck disable=SC2016
        as_owner setsid -f sh -c 'exec "$0" run -D "$1" >>"$1/placer.log" 2>&1' "$program" "$home" </dev/null
        say "placer runs in the background and logs to \"$home/placer.log\"; nothing starts it after a reboot"
        [ -z "$unit" ] || say "for that, stop it and run: systemctl enable --now $unit"
    fi
    for _ in $(seq 50); do
        [ -z "$(status_number pid)" ] || return 0
        sleep 0.1
    done
    fail "placer did not start" "See its log."
}

undo_start() {
    if uses_systemd; then systemctl disable --now "$unit"; fi
    running=$(status_number pid)
    [ -z "$running" ] || as_owner kill "$running"
    while [ -n "$(status_number pid)" ]; do sleep 0.1; done
}

set_up() {
    trap 'say "the set-up is not finished: \"placer setup --resume\" goes on, and \"placer setup --rollback\" undoes it"' EXIT
    for step in $steps; do
        ! has "$state/$step.done" || continue
        say "step: $step"
        [ "$step" = home ] || as_owner touch "$state/$step.begun"
        "do_$step"
        as_owner touch "$state/$step.done"
    done
    trap - EXIT
    # The superuser's password was only for making the role.
    as_owner rm -f "$state/given.pgpass"
    say "the copy is loaded and running; \"placer status\" follows it"
}

take_away() {
    [ -z "${SOURCE_PASSWORD-}" ] || passfile_line "$SOURCE_PASSWORD" | save "$given_passfile"
    for step in $(echo "$steps" | tr ' ' '\n' | tac); do
        [ "$step" = home ] || has "$state/$step.begun" || continue
        "undo_$step"
        as_owner rm -f "$state/$step.begun" "$state/$step.done"
    done
    say "the set-up is taken away"
}

roll_back() { take_away; }
