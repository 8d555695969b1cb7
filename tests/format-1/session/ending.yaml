outcome: complete
notices: []
datagrams: {packets: 44, repeated_or_late: 0, malformed: 0, foreign: 0, restarts: 0}
