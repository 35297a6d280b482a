# Torque, which rejects "select=". Keep resource-spec in step with cores and memory.
jobqueue:
  pbs:
    cores: 4
    memory: 8GiB
    resource-spec: nodes=1:ppn=4,mem=8gb
    walltime: "01:00:00"
    # queue: batch
