# `supervise COMMAND...` runs a command of residua as the body of a SLURM job. For bash.
#
#   The command                    The job
#   exits with 75 (a checkpoint)   requeues itself, until it has started max_requeues + 1 times
#   dies of a signal (a crash)     runs it again at once, at most max_restarts times
#   exits otherwise                ends with its exit code
#
# SIGUSR1, SIGUSR2 or SIGTERM to the job's shell asks the command for that checkpoint. A job that
# SLURM is ending, as after scancel or preemption, never requeues itself.

ask_for_checkpoint() {
  is_warned=1
  [[ -z $child ]] || kill -USR1 "$child" 2>/dev/null
}

child='' is_warned='' is_terminated=''
trap ask_for_checkpoint USR1 USR2
trap 'is_terminated=1; ask_for_checkpoint' TERM

# Traps run only while the shell waits, and each one cuts its wait short.
run_to_end() {
  [[ -z $is_warned ]] || return 75
  "$@" &
  child=$!
  [[ -z $is_warned ]] || ask_for_checkpoint
  while kill -0 "$child" 2>/dev/null; do wait "$child"; done
  local ended=$child
  child=''
  wait "$ended"
}

requeue() {
  local job=$SLURM_JOB_ID state pause
  [[ -z ${SLURM_ARRAY_JOB_ID:-} ]] || job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
  unset "${!SQUEUE_@}"
  for pause in 0 5 15; do
    sleep "$pause"
    state=$(squeue --noheader --states=all --jobs="$job" --format=%T) || continue
    [[ $state == RUNNING ]] || return # scontrol would revive a cancelled job.
    if ((${SLURM_RESTART_COUNT:-0} >= ${max_requeues:-100})); then
      echo "error: job $job has reached its limit of ${max_requeues:-100} requeues" >&2
      echo "  fix: submit again, with more time if it made no progress" >&2
      return
    fi
    echo "requeueing job $job" >&2
    scontrol requeue "$job" && return
  done
  echo "error: job $job could not requeue itself" >&2
  echo "  fix: submit again; it carries on from its checkpoint" >&2
}

supervise() {
  local code restarts=0
  while true; do
    code=0
    run_to_end "$@" || code=$?
    # A command that is still starting dies of the warning itself, and mpirun exits with 1 on SIGTERM.
    if ((code == 75 || (is_warned && code > 128) || (is_terminated && code != 0))); then
      requeue || true
      return 75
    fi
    ((code > 128 && restarts < ${max_restarts:-10})) || return "$code"
    echo "crashed with exit code $code; restart $((++restarts)) of ${max_restarts:-10}" >&2
  done
}
