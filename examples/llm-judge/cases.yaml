- id: returns
  input: {note: "Returns are accepted for 30 days.", question: "How long do I have to return it?"}
  expected: "30 days"
- id: warranty
  input: {note: "The warranty lasts two years.", question: "How long is the warranty?"}
  expected: "two years"
- id: hours
  input: {note: "The shop opens at 9:00.", question: "When do you open?"}
  expected: "9:00"
- id: shipping
  input: {note: "Shipping is free above 50 euros.", question: "When is shipping free?"}
  expected: "50 euros"
- id: pickup
  input: {note: "Orders can be collected after two hours.", question: "When can I collect?"}
  expected: "two hours"
- id: gift
  input: {note: "Gift cards never expire.", question: "Does my gift card expire?"}
  expected: "never"
- id: sizes
  input: {note: "Sizes run from XS to XXL.", question: "What is the largest size?"}
  expected: "XXL"
- id: payment
  input: {note: "We take cards and bank transfers.", question: "Can I pay by transfer?"}
  expected: "bank transfers"
- id: repairs
  input: {note: "Repairs take ten working days.", question: "How long is a repair?"}
  expected: "ten working days"
- id: abroad
  input: {note: "We ship within the EU only.", question: "Do you ship to Canada?"}
  expected: "EU only"
- id: invoice
  input: {note: "Invoices are under My Orders.", question: "Where is my invoice?"}
  expected: "My Orders"
- id: cancel
  input: {note: "An order can be cancelled until it is packed.", question: "Can I still cancel?"}
  expected: "until it is packed"
- id: students
  input: {note: "Students get 10% off.", question: "Is there a student discount?"}
  expected: "10%"
- id: wrap
  input: {note: "Gift wrapping costs 3 euros.", question: "What does wrapping cost?"}
  expected: "3 euros"
- id: phone
  input: {note: "Phone support closes at 18:00.", question: "How late can I call?"}
  expected: "18:00"
- id: wash
  input: {note: "Wash wool at 30 degrees.", question: "How do I wash it?"}
  expected: "30 degrees"
- id: battery
  input: {note: "The battery lasts twelve hours.", question: "How long does the battery last?"}
  expected: "twelve hours"
- id: parking
  input: {note: "Parking is free for one hour.", question: "Can I park there?"}
  expected: "one hour"
- id: points
  input: {note: "Points lapse after a year.", question: "Do my points lapse?"}
  expected: "a year"
- id: stock
  input: {note: "New stock arrives on Mondays.", question: "When is new stock in?"}
  expected: "Mondays"
- id: assembly
  input: {note: "Assembly needs a hex key.", question: "What tools do I need?"}
  expected: "hex key"
- id: pets
  input: {note: "Dogs are welcome on a lead.", question: "Can I bring my dog?"}
  expected: "on a lead"
- id: recycle
  input: {note: "Old devices are recycled for free.", question: "Will you take my old phone?"}
  expected: "for free"
- id: sale
  input: {note: "Most items can be returned. Sale items are final.", question: "Can I return a sale item?"}
  expected: "final"
