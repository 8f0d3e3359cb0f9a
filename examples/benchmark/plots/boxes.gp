# Boxes of TM-score, GDT-TS and pLDDT: one for each run or, given a subject, for each of its sets and categories.
# A box's name must be a column of its own, so the first column is given over to it.
name = subject eq "" ? '{ $1 = $6; print }' : sprintf('NR == 1 || $6 == "%s" { $1 = $2 " " $3; print }', subject)
rows = sprintf("< awk -F '\t' -v OFS='\t' '%s' scores.tsv", name)
eval panels(3)
set xrange [0.4:system(rows[3:] . " | tail -n +2 | cut -f 1 | sort -u | wc -l") + 0.6]
set style boxplot outliers pointtype 7 labels auto
if (subject ne "") { set style boxplot sorted }
set style fill solid 0.25 border
set xtics rotate by 40 right
set lmargin 11
set bmargin 8
set yrange [0:1]
set ylabel "TM-score"
plot rows using (1):"tm":(0.6):1 with boxplot linewidth 1.2 pointsize 0.4
set ylabel "GDT-TS"
plot rows using (1):"gdt_ts":(0.6):1 with boxplot linewidth 1.2 pointsize 0.4
set yrange [0:100]
set ylabel "pLDDT"
plot rows using (1):"plddt":(0.6):1 with boxplot linewidth 1.2 pointsize 0.4
