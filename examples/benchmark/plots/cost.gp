# Time and memory against length.
eval panels(2)
set xlabel "Residues"
set xrange [0:*]
set yrange [0:*]
set ylabel "Seconds"
plot "cost.tsv" using "length":"seconds" with linespoints linetype 1
set ylabel "Peak memory, GB"
plot "cost.tsv" using "length":(column("megabytes") / 1000) with linespoints linetype 1
