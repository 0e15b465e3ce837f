# Slurm loads only plugins of its own release.
%global slurm_release %(n=$(awk '$2 == "SLURM_VERSION_NUMBER" { print $3 }' %{_includedir}/slurm/slurm_version.h 2>/dev/null); printf '%%d.%%02d' $((n >> 16)) $((n >> 8 & 255)))
%global plugindir %{_libdir}/slurm
%global __provides_exclude_from ^%{plugindir}/
# To meet a dependency on one release, dnf would upgrade the node's Slurm under its jobs. So there
# is none, and this script refuses another release. SUSE's libslurm has a package for each release.
%if ! 0%{?suse_version}
%global __requires_exclude ^libslurm[.]so
%endif
%global refuse_another_slurm %{expand:
found=$(/usr/sbin/slurmd -V 2>/dev/null | grep -Eo '[0-9]+[.][0-9]+' | head -n 1)
if [ -n "$found" ] && [ "$found" != %{slurm_release} ]; then
    echo "slurmguard: this package was built for Slurm %{slurm_release}, and this host has $found" >&2
    exit 1
fi}
%global _hardened_build 1
%global _build_id_links none
%bcond_without check

Name:           slurmguard
Version:        1.3.0
Release:        1.slurm%{slurm_release}%{?dist}
Summary:        Restart slurmd without losing jobs
License:        GPL-2.0-or-later
Group:          System/Daemons
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  pkgconfig(inih)
BuildRequires:  pkgconfig(json-c)
BuildRequires:  pkgconfig(libcap)
BuildRequires:  pkgconfig(libsystemd)
BuildRequires:  pkgconfig(smartcols)
BuildRequires:  (slurm-devel or slurm-devel-ohpc)
%if %{with check}
BuildRequires:  pkgconfig(check)
%endif
Requires:       %{name}-libs%{?_isa} = %{version}-%{release}
Requires:       (slurm or slurm-ohpc)
Requires:       dbus
Requires:       systemd

%description
After a library is upgraded, slurmd has to be restarted, and that can kill
running Slurm jobs. slurmguard finds a slurmd that is out of date, and restarts
it as soon as the node is idle and closed to new jobs.

%package libs
Summary:        Library of slurmguard
Group:          System/Libraries

%description libs
The library tells whether a Slurm node has work, and defers or makes restarts
of slurmd. Restarts need the slurmguard package too.

%package devel
Summary:        Development files of slurmguard
Group:          Development/Libraries
Requires:       %{name}-libs%{?_isa} = %{version}-%{release}

%description devel
The header, manual page and pkg-config file of libslurmguard.

%prep
%setup -q

%build
# Unless it is told that the loader searches there, libtool adds an RPATH.
%configure --disable-silent-rules --with-plugindir=%{plugindir} \
    --docdir=%{_docdir}/%{name} lt_cv_sys_lib_dlsearch_path_spec=%{_libdir}
%make_build

%install
%make_install
find %{buildroot} -name '*.la' -delete
install -D -m 644 packaging/slurmguard.conf %{buildroot}%{_sysconfdir}/slurmguard.conf
install -d %{buildroot}%{_localstatedir}/lib/slurmguard

%check
%if %{with check}
%make_build check
%endif

%pre
%refuse_another_slurm

%pre libs
%refuse_another_slurm

%pre devel
%refuse_another_slurm

%post
# Not systemd's macros: they bring a daemon-reload, which can take GPUs from running jobs, and
# systemctl would advise one. An upgrade leaves the node enabled or not, as it was.
if [ "$1" -eq 1 ]; then
    %{_sbindir}/slurmguard enable || :
elif [ -d /run/systemd/system ]; then
    systemctl --quiet --no-block try-restart slurmguard.service 2>/dev/null || :
    if systemctl --quiet is-active slurmguard.path 2>/dev/null; then
        systemctl --quiet --no-block start slurmguard-apply.path slurmguard-apply.service 2>/dev/null || :
    fi
fi

%preun
if [ "$1" -eq 0 ]; then
    %{_libexecdir}/slurmguard/may-remove || exit 1
    # A recent rpm gives its scripts no network, and a reservation may have to be removed.
    with_network="nsenter --net=/proc/1/ns/net"
    $with_network true 2>/dev/null || with_network=
    $with_network %{_sbindir}/slurmguard disable || :
    %{_libexecdir}/slurmguard/retire-plugin || :
fi

%postun
if [ "$1" -eq 0 ]; then
    # These are still there if the command could not run.
    find /etc/needrestart /etc/systemd/system -xtype l -lname '/usr/*/slurmguard*' -delete 2>/dev/null
    listing=$(cat %{_localstatedir}/lib/slurmguard/plugstack-file 2>/dev/null)
    grep -qs '^# Written by slurmguard enable' "$listing" && [ "$(grep -c '' "$listing")" = 2 ] && rm -f "$listing"
    find %{_localstatedir}/lib/slurmguard /var/cache/slurmguard /run/slurmguard -delete 2>/dev/null || :
fi

%preun libs
# rpm goes on to this package if slurmguard has refused its removal.
if [ "$1" -eq 0 ] && [ -e %{_sbindir}/slurmguard ]; then
    echo "slurmguard-libs stays, because slurmguard is still installed" >&2
    exit 1
fi

%post libs -p /sbin/ldconfig

%postun libs -p /sbin/ldconfig

%files
%doc %{_docdir}/%{name}
%config(noreplace) %{_sysconfdir}/slurmguard.conf
%{_sbindir}/slurmguard
%if "%{_bindir}" != "%{_sbindir}"
%{_bindir}/slurmguard
%endif
%{_libexecdir}/slurmguard
%{plugindir}/spank_slurmguard.so
%{_prefix}/lib/systemd/system/slurmguard*
%{_prefix}/lib/tmpfiles.d/slurmguard.conf
%{_datadir}/slurmguard
%{_datadir}/bash-completion/completions/slurmguard
%{_mandir}/man[58]/*
%dir %attr(0700,root,root) %{_localstatedir}/lib/slurmguard
%ghost %dir %attr(0700,root,root) /run/slurmguard

%files libs
%license COPYING
%{_libdir}/libslurmguard.so.1
%attr(0755,root,root) %{_libdir}/libslurmguard.so.1.*

%files devel
%{_includedir}/slurmguard.h
%{_libdir}/libslurmguard.so
%{_libdir}/pkgconfig/slurmguard.pc
%{_mandir}/man3/*

%changelog
* Wed Dec 30 2026 slurmguard <packages@slurmguard.invalid> - 1.3.0-1
- The packages of Slurm and of the NVIDIA driver are guarded with no configuration.

* Tue Dec 29 2026 slurmguard <packages@slurmguard.invalid> - 1.2.0-1
- After maintenance, a node opens only when it is as good as before.
- New: soak, deadline, holds on the controller, history and scan --dry-run.
- doctor and fleet report a node that updates do not reach.

* Sat Dec 26 2026 slurmguard <packages@slurmguard.invalid> - 1.1.0-1
- A node opens only after the controller has accepted the new slurmd.
- New: interception of restarts, tasks, package upgrades, reboots, and the
  commands reload, config and fleet.
- The default stagger follows the size of the cluster.

* Fri Dec 25 2026 slurmguard <packages@slurmguard.invalid> - 1.0.0-1
- First release.
