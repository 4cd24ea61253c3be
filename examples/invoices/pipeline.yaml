description: Add each invoice that arrives in inbox/ to invoices.xlsx
inputs:
  file: {description: The invoice to read}
schedule: {watch: "inbox/*.pdf"}
limits: {usd: 0.25}
steps:
  text: {call: load, with: {path: "{{ file }}"}}
  row:
    model: haiku
    prompt: "Copy the facts of this invoice. Write its date as YYYY-MM-DD.\n\n{{ text }}"
    output: {supplier: string, number: string, date: string, total: number, currency: string}
  keep:   # under the invoice's name, so that a corrected invoice replaces its row
    run: 'mkdir -p rows && cat > "rows/$(basename "$FILE").json"'
    env: {FILE: "{{ file }}"}
    stdin: "{{ row }}"
    idempotent: true
  rows: {call: load, with: {path: rows}, after: keep}
  sheet:
    value: "{{ rows | map(attribute='content') | sort(attribute='date') }}"
    save: invoices.xlsx
  publish:
    run: [cp, "{{ run.folder }}/invoices.xlsx", invoices.xlsx]
    after: sheet
    idempotent: true
