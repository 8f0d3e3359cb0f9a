# The first model against the best, for each run of the list.
eval panels(words(list))
set xrange [0:1]
set yrange [0:1]
set xlabel "TM-score of the first model"
set ylabel "TM-score of the best"
do for [run in list] {
    set title run
    plot x linestyle 1, "scores.tsv" using (score(run, "tm")):"best_tm" linetype 1
}
