ACLOCAL_AMFLAGS = -I build-aux

AM_CFLAGS = -std=c11 $(WARNING_CFLAGS)
AM_CPPFLAGS = -include config.h -I$(srcdir)/lib -I$(srcdir)/plugin \
	$(SYSTEMD_CFLAGS) $(INIH_CFLAGS) $(JSON_CFLAGS) $(CAP_CFLAGS) $(SMARTCOLS_CFLAGS) \
	$(SLURM_CFLAGS) \
	-DRUN_DIR='"$(runstatedir)/slurmguard"' \
	-DSTATE_DIR='"$(localstatedir)/lib/slurmguard"' \
	-DCONFIG_FILE='"$(sysconfdir)/slurmguard.conf"' \
	-DCOMMAND_FILE='"$(sbindir)/slurmguard"' \
	-DLIBEXEC_DIR='"$(pkglibexecdir)"' \
	-DDATA_DIR='"$(pkgdatadir)"' \
	-DUNIT_DIR='"$(unitdir)"' \
	-DPLUGIN_FILE='"$(plugindir)/spank_slurmguard.so"'

AM_DISTCHECK_CONFIGURE_FLAGS = --with-plugindir='$${libdir}/slurm'

# Makes a file from its .in, with the folders that configure chose.
substitute = $(AM_V_GEN)$(MKDIR_P) $(@D) && $(SED) \
	-e 's|@sbindir[@]|$(sbindir)|g' \
	-e 's|@sysconfdir[@]|$(sysconfdir)|g' \
	-e 's|@runstatedir[@]|$(runstatedir)|g' \
	-e 's|@localstatedir[@]|$(localstatedir)|g' \
	-e 's|@pkglibexecdir[@]|$(pkglibexecdir)|g' \
	-e 's|@plugindir[@]|$(plugindir)|g' \
	-e 's|@VERSION[@]|$(VERSION)|g' \
	$(srcdir)/$@.in >$@

# libtool leaves the loader's cache as it was, and /usr/local/lib is found only through that.
install-data-hook:
	if test -z '$(DESTDIR)' && test -w /etc/ld.so.cache; then /sbin/ldconfig; fi

distclean-local:
	rm -rf slurm-headers

dist-hook:
	head -n 1 $(distdir)/packaging/debian/changelog | grep -F '($(VERSION)-'
	grep -x 'Version: *$(VERSION)' $(distdir)/packaging/rpm/slurmguard.spec

EXTRA_DIST =
CLEANFILES =

include plugin/Makemodule.am
include lib/Makemodule.am
include packaging/Makemodule.am
include docs/Makemodule.am
include tests/Makemodule.am
