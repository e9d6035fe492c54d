#!/bin/bash
# Runs a script as root on a throw-away copy of this machine, with its own files, processes and loopback network. Host
# db1 has Debian's default cluster with a database app, host report has another, and root may ssh to db1.
# usage: unshare --mount --net --pid --fork --kill-child new_machine.sh SCRATCH_FOLDER WORK_FOLDER SCRIPT
set -euo pipefail

if [ "$1" != --inside ]; then
    scratch=$1
    mount -t tmpfs none "$scratch"
    mkdir "$scratch"/{upper,work,root}
    mount -t overlay none -o "lowerdir=/,upperdir=$scratch/upper,workdir=$scratch/work" "$scratch/root"
    mount --rbind /dev "$scratch/root/dev"
    mount -t tmpfs none "$scratch/root/dev/shm"
    mount -t tmpfs none "$scratch/root/run"
    mount -t proc none "$scratch/root/proc"
    install -d "$scratch/root/stage"
    cp "$0" "$2"/* "$scratch/root/stage"
    ip link set lo up
    exec env -i HOME=/root LANG=C.UTF-8 PATH=/usr/sbin:/usr/bin:/sbin:/bin \
        chroot "$scratch/root" bash /stage/new_machine.sh --inside "$3"
fi

cd /stage
printf '127.0.0.1 localhost db1 mining %s\n127.0.0.2 report\n' "$(hostname)" >/etc/hosts
mkdir -p /run/sshd
install -d -m 2775 -o postgres -g postgres /run/postgresql
rm -rf /root/.ssh /etc/postgresql/15/main /var/lib/postgresql/15/main

ssh-keygen -A >/dev/null
/usr/sbin/sshd -f /dev/null -o UsePAM=yes
mkdir -m 700 /root/.ssh
ssh-keygen -q -t ed25519 -N '' -f /root/.ssh/id_ed25519
cp /root/.ssh/id_ed25519.pub /root/.ssh/authorized_keys
ssh-keyscan db1 >/root/.ssh/known_hosts 2>/dev/null

pg_createcluster 15 main --port 5432 --start >/dev/null
pg_createcluster 15 report --port 5433 >/dev/null
echo "host all all 127.0.0.0/8 scram-sha-256" >>/etc/postgresql/15/report/pg_hba.conf
install -d -o postgres /run/report
runuser -u postgres -- /usr/lib/postgresql/15/bin/pg_ctl -s -D /etc/postgresql/15/report -l /run/report/log start \
    -o "-h 127.0.0.2 -p 5432 -k /run/report"
for sockets in /run/postgresql /run/report; do
    runuser -u postgres -- psql -Xq -h $sockets -p 5432 -c "ALTER ROLE postgres PASSWORD 'SECRET'" -c "CREATE DATABASE app"
done
runuser -u postgres -- pgbench -i -q app 2>/dev/null

bash -euo pipefail "$2"
