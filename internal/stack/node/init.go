package node

func init() { Planner.Command = readCommand }
