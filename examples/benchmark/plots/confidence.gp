# The subject's mean pLDDT against the true lDDT, and against the TM-score.
eval panels(2)
set xrange [0:100]
set xlabel "pLDDT"
set yrange [0:100]
set ylabel "lDDT-Cα"
plot x linestyle 1, "scores.tsv" using (score(subject, "plddt")):(100 * column("lddt")) linetype 1
set yrange [0:1]
set ylabel "TM-score"
plot 0.5 linestyle 1, "scores.tsv" using (score(subject, "plddt")):"tm" linetype 1
