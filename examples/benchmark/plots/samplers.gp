# Mean scores against steps, a line for each sampler and temperature.
eval panels(2)
rows(prefix) = "< awk -F '\\t' 'NR == 1 || $1 == \"all targets\" && index($2, \"" . prefix . "\") == 1' summary.tsv"
steps(prefix) = strcol("run")[strlen(prefix) + 1:] + 0
samplers = "ddim dpm unipc"
prefix(k, temperature) = word(samplers, k) . "-" . temperature . "-"
set xlabel "Steps"
set offsets 1, 1, graph 0.3, graph 0.05
set key top right maxrows 3 samplen 3
do for [name in "tm lddt"] {
    set ylabel name eq "tm" ? "Mean TM-score" : "Mean lDDT-Cα"
    plot for [t = 0:1] for [k = 1:3] rows(prefix(k, t)) using (steps(prefix(k, t))):(column(name)) \
        with linespoints linetype k dashtype 1 + t title word(samplers, k) . (t ? ", noise" : "")
}
