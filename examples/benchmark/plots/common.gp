# What the plots share. Each runs in a study's folder, after this file, with three variables: the name of its
# `picture`, the run that is its `subject`, and a `list` of runs or columns.
set datafile separator "\t"
set datafile missing "NA"
set datafile columnheaders
set output picture
set border 3 linecolor "#666666"
set tics nomirror out scale 0.5
set grid ytics linecolor "#dddddd" linetype 1
unset key

# Okabe and Ito's colours, which stay apart for colour-blind readers.
colours = "#0072b2 #d55e00 #009e73 #cc79a7 #e69f00 #56b4e9"
do for [k = 1:words(colours)] { set linetype k linecolor rgb word(colours, k) linewidth 2 pointtype 7 pointsize 0.7 }
set linetype cycle words(colours)
set style line 1 linecolor "#888888" dashtype 2

PANEL = 440
canvas(width, height) = sprintf("set terminal pngcairo noenhanced size %d,%d font 'DejaVu Sans,10'", width, height)
panels(count) = canvas(count * PANEL, PANEL) . sprintf("; set multiplot layout 1,%d", count)
score(run, name) = strcol("run") eq run ? column(name) : NaN
