# shellcheck shell=bash
# slurmdbd, for scenarios with packages=slurmdbd,mariadb-server.

slurmdbd_answers() { sacctmgr list cluster &>/dev/null; }

start_accounting() {
    systemctl start mariadb
    mariadb -e "create user slurm@localhost identified by 'test'; grant all on *.* to slurm@localhost"
    printf '%s\n' DbdHost=localhost SlurmUser=slurm StorageType=accounting_storage/mysql StorageUser=slurm \
        StoragePass=test LogFile=/var/log/slurm/slurmdbd.log PidFile=/run/slurmctld/slurmdbd.pid |
        install -o slurm -m 600 /dev/stdin /etc/slurm/slurmdbd.conf
    edit_slurm_conf AccountingStorageType=accounting_storage/slurmdbd AccountingStorageHost=localhost \
        AccountingStorageEnforce=associations,limits,qos
    install -d -o slurm /run/slurmctld
    systemctl start slurmdbd
    wait_until slurmdbd_answers
    sacctmgr --immediate add cluster test
    sacctmgr --immediate add account science
    restart_slurm
}
