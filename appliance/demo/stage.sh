# shellcheck shell=bash
# The demo's throw-away servers, in the current folder. They listen on Unix sockets and loopback only.

start_server() {
    local name=$1
    shift
    initdb -N -U postgres -A trust --locale=C -E UTF8 --wal-segsize=1 "$name" >/dev/null
    printf '%s\n' "listen_addresses = ''" "unix_socket_directories = '$PWD/$name'" "$@" >>"$name/postgresql.conf"
    pg_ctl -w -D "$name" -l "$name.log" start >/dev/null
    createdb -h "$PWD/$name" -U postgres shop
}

# Sets ssh_port.
start_sshd() {
    ssh-keygen -q -t ed25519 -N '' -f host_key
    ssh_port=$(/usr/bin/python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
    printf '%s\n' "ListenAddress 127.0.0.1:$ssh_port" "HostKey $PWD/host_key" "PidFile $PWD/sshd.pid" \
        "AuthorizedKeysFile $PWD/authorized_keys" "StrictModes no" "UsePAM no" "PasswordAuthentication no" \
        "KbdInteractiveAuthentication no" >sshd_config
    /usr/sbin/sshd -f "$PWD/sshd_config" -E "$PWD/sshd.log"
    wait_until test -s sshd.pid
}

wait_until() {
    local deadline=$((SECONDS + 60))
    until "$@"; do
        [ $SECONDS -lt $deadline ] || { echo "gave up waiting for: $*" >&2; return 1; }
        sleep 0.1
    done
}

stop_everything() {
    [ ! -e home/setup ] || placer setup "$([ -e home/setup/start.done ] && echo --remove || echo --rollback)" \
        --yes --via sh >/dev/null 2>&1 || true
    [ ! -s sshd.pid ] || kill "$(cat sshd.pid)" || true
    for server in source target; do
        [ ! -e $server/postmaster.pid ] || pg_ctl -w -D $server -m immediate stop >/dev/null || true
    done
    rm -rf "$PWD"
}
