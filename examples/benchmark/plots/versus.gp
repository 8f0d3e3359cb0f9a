# Head to head: the subject, which is the study's first run, against each run of the list.
eval panels(words(list))
set xrange [0:1]
set yrange [0:1]
set xlabel "TM-score, " . subject
do for [run in list] {
    set ylabel "TM-score, " . run
    plot x linestyle 1, "scores.tsv" using (column("tm") - column("gain")):(score(run, "tm")) linetype 1
}
