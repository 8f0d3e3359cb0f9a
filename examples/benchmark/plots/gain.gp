# The subject's gain over the study's first, against each column of the list, with the least-squares line.
eval panels(words(list))
label(name) = name eq "depth" ? "log10 of the alignment's rows" : name eq "length" ? "Residues" : "TM-score of the first template"
along(name) = name eq "depth" ? log10(column(name)) : column(name)
set ylabel "Gain in TM-score, " . subject
set offsets graph 0.03, graph 0.03, graph 0.03, graph 0.03
set xzeroaxis linestyle 1
do for [name in list] {
    set xlabel label(name)
    unset title
    STATS_records = 0
    stats "scores.tsv" using (along(name)):(score(subject, "gain")) nooutput
    has_line = STATS_records > 2 && STATS_stddev_x > 0 && STATS_stddev_y > 0
    if (has_line) { set title sprintf("%d targets, r = %.2f", STATS_records, STATS_correlation) }
    plot "scores.tsv" using (along(name)):(score(subject, "gain")) linetype 1, has_line ? STATS_intercept + STATS_slope * x : NaN linetype 2
}
