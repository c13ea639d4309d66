#!/usr/bin/env bash
# Runs a sweep through a single-node Slurm into an MLflow server on PostgreSQL, all on loopback
# and in a scratch folder. Needs root and Debian's packages:
#   apt-get install slurmctld slurmd slurm-client munge postgresql
set -euo pipefail
root="$(cd "$(dirname "$0")/.." && pwd)"
scratch="$(mktemp -d)"
chmod 755 "$scratch"
cd "$scratch"
postgres_bin="$(ls -d /usr/lib/postgresql/*/bin | tail -1)"
started=()

clean_up() {
    for pid in "${started[@]}"; do kill -- "-$pid" 2>/dev/null || true; done
    runuser -u postgres -- "$postgres_bin/pg_ctl" -D database -m fast stop >/dev/null 2>&1 || true
    wait
    echo "Logs are in $scratch"
}
trap clean_up EXIT
in_background() { setsid "${@:2}" >"$1.log" 2>&1 & started+=("$!"); }
wait_until() { for _ in $(seq 120); do "$@" >/dev/null 2>&1 && return; sleep 1; done; echo "Timed out: $*"; exit 1; }
free_port() { python -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'; }

export PGPASSWORD="$(python -c 'import secrets; print(secrets.token_hex())')"
database_port="$(free_port)"
install -d -o postgres -m 700 database
install -o postgres -m 600 <(echo "$PGPASSWORD") password
runuser -u postgres -- "$postgres_bin/initdb" -D database -U mlflow -A scram-sha-256 --pwfile password >/dev/null
runuser -u postgres -- "$postgres_bin/pg_ctl" -D database -l database/log -w \
    -o "-h 127.0.0.1 -p $database_port -k $scratch/database" start >/dev/null
"$postgres_bin/createdb" -h 127.0.0.1 -p "$database_port" -U mlflow mlflow

export SERVER_PORT="$(free_port)" SERVER_WORKERS=1 DASHBOARD_HOST=dashboard.test
export DATABASE_ADDRESS="127.0.0.1:$database_port" ARTIFACTS="$scratch/artifacts"
in_background mlflow sh "$root/docker/serve-mlflow.sh"

mkdir munge state spool
mungekey --create --keyfile munge/key
in_background munge munged --foreground --force --key-file munge/key --socket "$scratch/munge/socket" \
    --pid-file munge/pid --seed-file munge/seed
node="$(hostname -s)"
export SLURM_CONF="$scratch/slurm.conf"
cat >"$SLURM_CONF" <<CONF
ClusterName=check
SlurmctldHost=$node(127.0.0.1)
SlurmctldPort=$(free_port)
SlurmdPort=$(free_port)
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthInfo=socket=$scratch/munge/socket
SlurmUser=root
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool
SlurmctldPidFile=$scratch/slurmctld.pid
SlurmdPidFile=$scratch/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
NodeName=$node NodeAddr=127.0.0.1 CPUs=$(nproc)
PartitionName=check Nodes=ALL Default=YES State=UP
CONF
wait_until test -S munge/socket
in_background slurmctld slurmctld -D
in_background slurmd slurmd -D
wait_until sh -c 'sinfo -h -o %t | grep -q idle'
export MLFLOW_TRACKING_URI="http://127.0.0.1:$SERVER_PORT" MINARI_DATASETS_PATH="$scratch/minari"
wait_until python -c "from urllib.request import urlopen; urlopen('$MLFLOW_TRACKING_URI/health')"
# A browser on another machine sends its own name for the server.
python - <<PYTHON
from urllib.request import Request, urlopen
name = "$DASHBOARD_HOST:$SERVER_PORT"
headers = {"Host": name, "Origin": f"http://{name}", "Content-Type": "application/json"}
urlopen(Request("$MLFLOW_TRACKING_URI/ajax-api/2.0/mlflow/experiments/search", b'{"max_results": 1}', headers))
PYTHON

offline-rl -m algorithm=dualdice,fqe seed=0,1 solver=gradient solver.steps=500 \
    hydra/launcher=submitit_slurm hydra.launcher.cpus_per_task=1 hydra.launcher.timeout_min=10
offline-rl-report
finished="$("$postgres_bin/psql" -h 127.0.0.1 -p "$database_port" -U mlflow -At \
    -c "select count(*) from runs join tags using (run_uuid) where status = 'FINISHED' and key = 'mlflow.parentRunId'")"
echo "PostgreSQL holds $finished finished runs under the sweep's own, of 4."
test "$finished" = 4

# A job is pre-empted once it has a checkpoint. It must come back, and end as an undisturbed one does.
job=(algorithm=bestdice solver=gradient solver.steps=20000 solver.checkpoint_seconds=1)
offline-rl -m "${job[@]}" hydra.sweep.dir=preempted hydra/launcher=submitit_slurm \
    hydra.launcher.cpus_per_task=1 hydra.launcher.timeout_min=60 &
sweep=$!
touch submitted
wait_until sh -c 'find .offline_rl/runs -name checkpoint.pt -newer submitted | grep -q .'
scancel --signal=USR2 "$(squeue -h -o %i)"
# Slurm holds a requeued job back for two minutes, unless it is told otherwise.
wait_until sh -c 'squeue -h -o %t | grep -q PD'
scontrol update JobId="$(squeue -h -o %i)" StartTime=now
wait "$sweep"
grep -q "this job is preempted" preempted/.submitit/*/*log.*
offline-rl "${job[@]}" force=true hydra.run.dir=undisturbed >/dev/null
cmp preempted/0/ratios.npy undisturbed/ratios.npy
echo "The pre-empted job finished with the same result."
