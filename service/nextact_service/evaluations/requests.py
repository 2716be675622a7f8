KIND = "evaluation"
