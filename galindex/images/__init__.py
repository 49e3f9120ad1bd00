"""From what the user named to a `Cutout`: `discovery` lists the sources and `loading` decodes one."""
