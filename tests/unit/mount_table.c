#include "runner/health/mounts.h"

#include "harness.h"

TEST(a_mount_is_for_all_jobs_unless_the_table_shows_otherwise)
{
    static const struct {
        const char *line, *path;
        bool is_for_all;
    } cases[] = {
        {"overlay / overlay rw,lowerdir=/image", "/", true},
        {"overlay /bound overlay rw,lowerdir=/image", "/bound", true},
        {"beegfs_nodev /my\\040scratch beegfs rw", "/my scratch", true},
        {"/dev/md0 /tmp xfs rw", "/tmp", true},
        {"bucket /bucket fuse.gcsfuse rw,user_id=0,group_id=0,allow_other", "/bucket", true},
        {"server:/export /data nfs4 rw", "/data", true},
        {"other:/export /data/more nfs4 rw", "/data/more", true},
        {"tank /tank zfs rw", "/tank", true},
        {"tank/a /tank/a zfs rw", "/tank/a", true},
        {"/dev/md1 /homework xfs rw", "/homework", true},
        {"host: /data/alice fuse.sshfs rw,user_id=1000,group_id=1000,allow_other", "/data/alice",
         false},
        {"host: /mnt fuse.sshfs rw,user_id=0,group_id=0", "/mnt", false},
        {"tmpfs /run/user/1000 tmpfs rw", "/run/user/1000", false},
        {"overlay /raid/docker/1/merged overlay rw,lowerdir=/a", "/raid/docker/1/merged", false},
        {"/dev/md2 /local/7 xfs rw", "/local/7", false},
        {"nsfs /local/7/.ns nsfs rw", "/local/7/.ns", false},
        {"server:/home/bob /home/b/bob nfs rw", "/home/b/bob", false},
        {"server:/direct /direct nfs rw", "/direct", false},
        {"server:/export/inner /data/inner nfs4 rw", "/data/inner", false},
        {"tank@1 /tank/.zfs/snapshot/1 zfs ro", "/tank/.zfs/snapshot/1", false},
    };
    const char *text = "auto.home /home autofs rw 0 0\nauto.direct /direct autofs rw 0 0\n";
    struct sg_mount_table table;

    EACH (example, cases)
        text = sg_text(guard, "%s%s 0 0\n", text, example->line);
    write_text("mounts", text);
    ck_assert(sg_read_mount_table(guard, "mounts", &table, NULL));
    ck_assert_ptr_null(sg_mount_at(&table.file_systems, "/home"));
    EACH (example, cases) {
        const struct mntent *entry = sg_mount_at(&table.file_systems, example->path);

        ck_assert_msg(entry && sg_mount_is_for_all_jobs(&table, entry) == example->is_for_all, "%s",
                      example->line);
    }
}
