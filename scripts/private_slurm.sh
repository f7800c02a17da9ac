#!/usr/bin/env bash
# private_slurm.sh COMMAND...: runs a command beside a SLURM of its own. Its usual partitions have
# one node, and the partition `pair` has two more, each with its own slurmd.
#
# The daemons run as the calling user, in a network namespace that leads nowhere, and keep
# their files in a scratch folder. They also share a process namespace with the command, so nothing
# outlives this script, even if it is killed.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
self=$(readlink -f "$0")

cannot_run() {
  printf 'error: a private SLURM cannot run here: %s\n  fix: %s\n' "$1" "$2" >&2
  exit 1
}

enter_namespaces() {
  local tool unshare=(unshare --net --pid --mount-proc --fork --kill-child)
  for tool in slurmctld slurmd sbatch munged mungekey ip unshare setpriv; do
    command -v "$tool" >/dev/null ||
      cannot_run "$tool is not installed" "run scripts/install_slurm.sh as root"
  done
  if ((EUID == 0)) && "${unshare[@]}" true 2>/dev/null; then
    exec setpriv --pdeathsig KILL "${unshare[@]}" "$self" --network -- "$@"
  elif "${unshare[@]}" --map-current-user --keep-caps ip link set lo up 2>/dev/null; then
    exec setpriv --pdeathsig KILL "${unshare[@]}" --map-current-user --keep-caps \
      "$self" --network --inh-caps=-all --ambient-caps=-all -- "$@"
  fi
  cannot_run "this user may not create namespaces" "run as root, or allow user namespaces"
}

# The one step that needs privilege. The words before -- tell setpriv how to give it up.
prepare_network() {
  local giving_up=()
  while [[ $1 != -- ]]; do giving_up+=("$1") && shift; done
  shift
  ip link set lo up
  ip address add 127.0.0.2/8 dev lo # Address lookup fails while 127.0.0.1 is the only one.
  # Open MPI's daemons do not talk over loopback. Both ends of this link stay in the namespace.
  ip link add near type veth peer name far
  ip address add 192.0.2.1/24 dev near
  ip link set near up && ip link set far up
  exec setpriv "${giving_up[@]}" "$self" --serve "$@"
}

write_configuration() {
  local user
  user=$(id -un)
  echo CgroupPlugin=cgroup/v1 >"$scratch/cgroup.conf"
  cat >"$SLURM_CONF" <<TEXT
ClusterName=private
SlurmctldHost=$host(127.0.0.1)
SlurmUser=$user
SlurmdUser=$user
AuthInfo=socket=$scratch/munge.socket
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool/%n
TmpFS=$scratch/tmp/%n
SlurmctldPidFile=$scratch/slurmctld.pid
SlurmdPidFile=$scratch/slurmd-%n.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SchedulerParameters=sched_interval=1,batch_sched_delay=0,bf_interval=1
MessageTimeout=60
MaxArraySize=4
MinJobAge=3600
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
NodeName=$host NodeAddr=127.0.0.1 CPUs=8
NodeName=left NodeHostname=left NodeAddr=127.0.0.1 Port=17001 CPUs=2
NodeName=right NodeHostname=right NodeAddr=127.0.0.1 Port=17002 CPUs=2
PartitionName=normal Nodes=$host Default=YES PriorityTier=1
PartitionName=urgent Nodes=$host PriorityTier=2
PartitionName=pair Nodes=left,right
TEXT
}

start() {
  "$@" >>"$scratch/$1.log" 2>&1 &
  daemons+=($!)
}

await() {
  local deadline=$((SECONDS + 120))
  until "$@"; do
    if ((SECONDS > deadline)) || ! kill -0 "${daemons[@]: -1}" 2>/dev/null; then
      echo "error: the private SLURM did not start" >&2
      exit 1
    fi
    sleep 0.1
  done
}

nodes_are_idle() { [[ $(sinfo --noheader --partition=normal,pair --format=%T 2>/dev/null) == idle ]]; }

stop() {
  local code=$?
  ((code == 0)) || tail --verbose --lines=15 "$scratch"/slurm*.log >&2 || true
  kill -KILL "${daemons[@]}" 2>/dev/null || true
  wait "${daemons[@]}" 2>/dev/null || true
  rm -rf "$scratch"
}

serve() {
  # Sockets need a short path, and SLURM's configuration one without spaces.
  scratch=$(mktemp -d /tmp/residua-slurm.XXXXXX)
  host=$(uname -n) && host=${host%%.*}
  daemons=()
  trap stop EXIT
  trap 'exit 130' INT TERM HUP
  chmod 755 "$scratch"
  mkdir "$scratch/state" "$scratch/spool" "$scratch/tmp"
  unset "${!SLURM_@}" "${!SBATCH_@}" "${!SQUEUE_@}" "${!SINFO_@}" "${!SRUN_@}"
  export SLURM_CONF=$scratch/slurm.conf RESIDUA_PRIVATE_SLURM=1
  write_configuration
  mungekey --create --keyfile "$scratch/munge.key"
  start munged --foreground --force --key-file "$scratch/munge.key" --socket "$scratch/munge.socket" \
    --pid-file "$scratch/munge.pid" --seed-file "$scratch/munge.seed"
  await test -S "$scratch/munge.socket"
  start slurmctld -D
  await test -f "$scratch/state/clustername"
  for node in "$host" left right; do
    mkdir "$scratch/spool/$node" "$scratch/tmp/$node"
    start slurmd -D -N "$node"
  done
  await nodes_are_idle
  "$@" &
  wait $!
}

case ${1:?usage: private_slurm.sh COMMAND...} in
  --network) prepare_network "${@:2}" ;;
  --serve) serve "${@:2}" ;;
  *) enter_namespaces "$@" ;;
esac
