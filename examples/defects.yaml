# Defect detection on a data set in MVTec's layout:
#   texloom run examples/defects.yaml --data DIR -o results
title: Defect detection
filter_banks:
  - surface: {levels: {grid: [3, 4]}}
  - gaussian
protocol:
  detection: {false_alarms: 0.05}
