//! The memory limits that containers, Slurm and systemd put on a process under Linux.

use std::fs::read_to_string;
use std::path::Path;

/// The bytes that the process's control group and all those above it can still take, if any has a
/// limit. `root` is the root of the file system.
pub fn room(root: &Path, free_swap: u64) -> Option<u64> {
    let groups = read_to_string(root.join("proc/self/cgroup")).ok()?;
    let mounts = read_to_string(root.join("proc/self/mountinfo")).ok()?;
    let has_memory = |list: &str| list.split(',').any(|name| name == "memory");
    let room_under = |mount: &str| {
        let (place, kind) = mount.split_once(" - ")?;
        let first_version = match kind.split(' ').collect::<Vec<_>>()[..] {
            ["cgroup2", ..] => false,
            ["cgroup", _, controllers] if has_memory(controllers) => true,
            _ => return None,
        };
        let own = groups.lines().find_map(|line| {
            let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
            let fits = if first_version { has_memory(controllers) } else { controllers.is_empty() };
            fits.then_some(Path::new(path))
        })?;
        // A container may have only its own part of the tree mounted.
        let mut fields = place.split(' ').skip(3);
        let (part, top) = (fields.next()?, root.join(fields.next()?.trim_start_matches('/')));
        let levels = own.strip_prefix(part).ok()?.ancestors();
        levels.filter_map(|level| room_in(&top.join(level), first_version, free_swap)).min()
    };
    mounts.lines().filter_map(room_under).min()
}

fn room_in(group: &Path, first_version: bool, free_swap: u64) -> Option<u64> {
    let read = |name: &str| read_to_string(group.join(format!("memory.{name}"))).ok();
    // No limit is written as "max".
    let number = |name: &str| read(name)?.trim().parse::<u64>().ok();
    let (limit, resident, swap) = if first_version {
        let limit = number("limit_in_bytes")?;
        (limit, "total_rss ", number("memsw.limit_in_bytes").map(|both| both.saturating_sub(limit)))
    } else {
        (number("max")?, "anon ", number("swap.max"))
    };
    // The file cache is given back on demand, so only resident memory counts as used.
    let used = read("stat")?.lines().find_map(|line| line.strip_prefix(resident)?.parse().ok())?;
    Some(limit.saturating_sub(used).saturating_add(free_swap.min(swap.unwrap_or(u64::MAX))))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn room_with(files: &[(&str, &str)], free_swap: u64) -> Option<u64> {
        let root = tempfile::tempdir().unwrap();
        for (name, content) in files {
            let path = root.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, content).unwrap();
        }
        room(root.path(), free_swap)
    }

    #[test]
    fn the_tightest_of_the_groups_above_counts() {
        let files = [
            ("proc/self/cgroup", "0::/user.slice/job/step\n"),
            ("proc/self/mountinfo", "30 23 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw\n"),
            ("cg/user.slice/job/step/memory.max", "max\n"),
            ("cg/user.slice/job/step/memory.stat", "anon 10\n"),
            ("cg/user.slice/job/memory.max", "500\n"),
            ("cg/user.slice/job/memory.stat", "anon 100\n"),
            ("cg/user.slice/memory.max", "1000\n"),
            ("cg/user.slice/memory.swap.max", "20\n"),
            ("cg/user.slice/memory.stat", "anon_thp 1\nanon 700\nfile 290\n"),
        ];
        assert_eq!(room_with(&files, 0), Some(300));
        assert_eq!(room_with(&files, 5000), Some(320));
        assert_eq!(room_with(&files[..6], 0), Some(400));
        assert_eq!(room_with(&files[..4], 0), None);
        assert_eq!(room_with(&[], 0), None);
    }

    #[test]
    fn the_first_version_whole_or_mounted_in_part() {
        for (part, job) in [("/", "cg/slurm/job"), ("/slurm/job", "cg")] {
            let mounts = format!(
                "1 0 0:1 / /cpu rw - cgroup cgroup rw,cpu\n2 0 0:2 / /new rw - cgroup2 cgroup2 rw\n\
                 3 0 0:3 {part} /cg rw - cgroup cgroup rw,memory\n"
            );
            let files = [
                ("proc/self/cgroup", "5:cpu:/other\n4:memory:/slurm/job/step\n0::/\n"),
                ("proc/self/mountinfo", &mounts),
                (&format!("{job}/step/memory.limit_in_bytes"), "9223372036854771712\n"),
                (&format!("{job}/step/memory.stat"), "rss 5\ntotal_rss 5\n"),
                (&format!("{job}/memory.limit_in_bytes"), "800\n"),
                (&format!("{job}/memory.memsw.limit_in_bytes"), "800\n"),
                (&format!("{job}/memory.stat"), "rss 0\ntotal_cache 700\ntotal_rss 50\n"),
            ];
            assert_eq!(room_with(&files, 5000), Some(750));
        }
    }
}
