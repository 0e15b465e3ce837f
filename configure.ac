AC_PREREQ([2.69])
AC_INIT([slurmguard], [1.3.0])
AC_CONFIG_SRCDIR([lib/slurmguard.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AM_PROG_AR
LT_INIT([disable-static])
AC_SEARCH_LIBS([dlopen], [dl])
PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR

dnl Nothing is installed in these. They are the node's own, whatever the prefix, which may be shared
dnl or read-only. Autoconf 2.69 has no --runstatedir.
AS_CASE([$sysconfdir], ['${prefix}/etc'], [sysconfdir=/etc])
AS_CASE([$localstatedir], ['${prefix}/var'], [localstatedir=/var])
AS_CASE([$runstatedir], [''|'${localstatedir}/run'], [AC_SUBST([runstatedir], [/run])])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
WARNING_CFLAGS="-Wall -Wextra -Wconversion -Wshadow -Wmissing-prototypes"
AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
AC_SUBST([WARNING_CFLAGS])

dnl Everything that is missing is named in one message at the end.
missing=
m4_define([MISSING], [missing="$missing
  $1"])

PKG_CHECK_MODULES([SYSTEMD], [libsystemd >= 239], [],
  [MISSING([libsystemd (libsystemd-dev or systemd-devel)])])
PKG_CHECK_MODULES([CAP], [libcap], [], [MISSING([libcap (libcap-dev or libcap-devel)])])
PKG_CHECK_MODULES([INIH], [inih], [], [MISSING([inih (libinih-dev or inih-devel)])])
PKG_CHECK_MODULES([JSON], [json-c >= 0.13], [], [MISSING([json-c (libjson-c-dev or json-c-devel)])])
PKG_CHECK_MODULES([SMARTCOLS], [smartcols], [],
  [MISSING([libsmartcols (libsmartcols-dev or libsmartcols-devel)])])
PKG_CHECK_MODULES([CHECK], [check], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])

AC_ARG_WITH([slurm], [AS_HELP_STRING([--with-slurm=PREFIX], [where Slurm is installed])])
AS_CASE([$with_slurm],
  [''|yes|/usr], [slurm_libdirs="/usr/lib/$($CC -print-multiarch 2>/dev/null) /usr/lib64 /usr/lib"],
  [/*], [slurm_libdirs="$with_slurm/lib64 $with_slurm/lib"; slurm_is_private=yes],
  [AC_MSG_ERROR([--with-slurm takes an absolute path])])

AC_MSG_CHECKING([for libslurm])
slurm_libdir=
for dir in $slurm_libdirs; do
  AS_IF([test -e "$dir/libslurm.so"], [slurm_libdir=$dir; break])
done
AC_MSG_RESULT([${slurm_libdir:-no}])
AS_IF([test -z "$slurm_libdir"],
  [MISSING([libslurm.so in one of: $slurm_libdirs (libslurm-dev, slurm-smd or slurm-devel; or give --with-slurm=PREFIX)])])

SLURM_LIBS=-lslurm
AS_IF([test "$slurm_is_private" = yes], [
  # Through a link, so that these headers hide the system's Slurm and others under that prefix hide nothing.
  rm -f slurm-headers/slurm
  AS_MKDIR_P([slurm-headers])
  ln -s "$with_slurm/include/slurm" slurm-headers/slurm
  SLURM_CFLAGS="-isystem $(pwd)/slurm-headers"
  SLURM_LIBS="$slurm_libdir/libslurm.so -Wl,-rpath,$slurm_libdir"
  AS_IF([test ! -e "$with_slurm/include/slurm/spank.h"],
    [MISSING([Slurm's headers in $with_slurm/include/slurm])], [have_slurm_headers=yes])
], [
  AC_CHECK_HEADER([slurm/spank.h], [have_slurm_headers=yes],
    [MISSING([Slurm's headers (libslurm-dev, slurm-smd-dev, slurm-devel or slurm-devel-ohpc)])])
])

dnl Slurm's structures change with each release, so a mixed build would compile and then crash.
AS_IF([test "$have_slurm_headers" = yes && test -n "$slurm_libdir"], [
  AC_MSG_CHECKING([the release of Slurm's headers])
  saved_CPPFLAGS=$CPPFLAGS
  CPPFLAGS="$SLURM_CFLAGS $CPPFLAGS"
  AC_COMPUTE_INT([slurm_number], [SLURM_VERSION_NUMBER], [@%:@include <slurm/slurm.h>],
    [AC_MSG_ERROR([slurm/slurm.h does not compile; see config.log])])
  CPPFLAGS=$saved_CPPFLAGS
  slurm_release=$(printf '%d.%02d' $((slurm_number / 65536)) $((slurm_number / 256 % 256)))
  AC_MSG_RESULT([$slurm_release])
  AS_IF([test "$slurm_number" -lt $((21 * 65536 + 8 * 256))],
    [AC_MSG_ERROR([Slurm $slurm_release is too old; slurmguard needs 21.08 or later])])
  # libslurm holds its own version as text.
  AS_IF([! grep -qF "$slurm_release." "$slurm_libdir/libslurm.so"],
    [AC_MSG_ERROR([the headers are of Slurm $slurm_release, and $slurm_libdir/libslurm.so is of another release; give --with-slurm=PREFIX of one installation])])
])
AC_SUBST([SLURM_CFLAGS])
AC_SUBST([SLURM_LIBS])

AC_ARG_WITH([plugindir],
  [AS_HELP_STRING([--with-plugindir=DIR], [where the plugin goes @<:@Slurm's plugin folder@:>@])])
AC_MSG_CHECKING([for Slurm's plugin folder])
plugindir=$with_plugindir
# A build host may lack the folder, but libslurm holds its name.
for dir in "$slurm_libdir/slurm-wlm" "$slurm_libdir/slurm"; do
  AS_IF([test -z "$plugindir" && { test -d "$dir" || grep -qsF "$dir" "$slurm_libdir/libslurm.so"; }],
    [plugindir=$dir])
done
AC_MSG_RESULT([${plugindir:-no}])
AS_IF([test -z "$plugindir"], [MISSING([Slurm's plugin folder (or give --with-plugindir=DIR)])])
AC_SUBST([plugindir])

AC_ARG_WITH([systemdsystemunitdir],
  [AS_HELP_STRING([--with-systemdsystemunitdir=DIR], [where units go @<:@PREFIX/lib/systemd/system@:>@])],
  [], [with_systemdsystemunitdir='${prefix}/lib/systemd/system'])
AC_SUBST([unitdir], [$with_systemdsystemunitdir])
AC_SUBST([tmpfilesdir], ['${prefix}/lib/tmpfiles.d'])

AS_IF([test -n "$missing"], [AC_MSG_ERROR([the build needs:$missing])])

AC_CONFIG_FILES([Makefile lib/slurmguard.pc])
AC_OUTPUT
