# The means over the seeds of what main.c prints.
!seeds[$1]++ { methods[++count] = $1 }
$1 != "nothing" && $7 != 1000 { print $1 " has patched only " $7 " nodes"; has_failed = 1 }
{
    last[$1] += $2; least[$1] += $3; idle[$1] += $4; writes[$1] += $6
    if ($2 / $3 > worst[$1]) worst[$1] = $2 / $3
    if ($1 == "asap") idle_of_asap = $4
    if ($1 ~ /^\//) ratios = ratios sprintf(" %.3f", $4 / idle_of_asap)
    if ($5 > standstill[$1]) standstill[$1] = $5
}
END {
    for (i = 1; i <= count; i++) {
        m = methods[i]; n = seeds[m]
        printf "%-12s last node %5.1f h of at least %5.1f, at worst x%.2f; idle %8.0f core-hours, x%.3f;", \
            m, last[m] / n, least[m] / n, worst[m], idle[m] / n, idle[m] / idle["asap"]
        printf " no job for up to %3d min; %5.0f changes\n", standstill[m], writes[m] / n
    }
    print "idle core-hours against asap, by seed:" ratios
    exit has_failed
}
