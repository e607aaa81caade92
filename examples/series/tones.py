def step_up(tone: str) -> str:
    return {"C": "E", "E": "G", "G": "C"}[tone]
