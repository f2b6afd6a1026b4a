from pillion.cli import app

app(prog_name="pillion")
