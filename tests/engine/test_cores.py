import pytest

from pyfacescan import Detector, cores


@pytest.mark.parametrize(
    ("membership", "files", "quotas"),
    [
        ("0::/", {"cpu.max": "150000 100000\n"}, [1.5]),
        ("0::/", {"cpu.max": "max 100000\n"}, []),
        ("0::/a.slice/b.service", {"a.slice/b.service/cpu.max": "max 100000", "a.slice/cpu.max": "5000 10000"}, [0.5]),
        (
            "5:memory:/docker/1f\n4:cpu,cpuacct:/docker/1f\n3:cpuset:/docker/1f",
            {"cpu,cpuacct/cpu.cfs_quota_us": "200000\n", "cpu,cpuacct/cpu.cfs_period_us": "100000\n"},
            [2],
        ),
        ("4:cpu:/", {"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, []),
    ],
)
def test_quotas_are_read_from_either_version_of_control_groups(tmp_path, membership, files, quotas):
    assert not list(cores.cpu_quotas(tmp_path))
    for name, text in {"proc/self/cgroup": membership, **{f"sys/fs/cgroup/{n}": t for n, t in files.items()}}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(cores.cpu_quotas(tmp_path)) == quotas


@pytest.mark.parametrize(("quotas", "threads"), [([], 64), ([0.2], 1), ([8, 2.5], 3), ([100], 64)])
def test_the_default_threads_keep_to_the_quota(monkeypatch, quotas, threads):
    monkeypatch.setattr(cores.os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(cores, "cpu_quotas", lambda: quotas)
    assert Detector().threads == threads
