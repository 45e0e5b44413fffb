- role: system
  content: Be {{ tone | upper }}.
- role: user
  content: "Q: {{ question }}"
